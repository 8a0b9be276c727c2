package code

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/settings"
)

// Language holds the recipe keys of one entry under `languages`.
type Language struct {
	File           string        `key:"file" required:"" help:"The name to save the program under, such as main.cpp."`
	Compile        []string      `key:"compile" help:"The command to build it, once. It is split at spaces unless it is a list; no shell reads it."`
	Run            []string      `key:"run" required:"" help:"The command to run for each case, such as ./main."`
	CompileTimeout time.Duration `key:"compile_timeout" default:"60s" help:"Like timeout, for the compiler."`

	name string
}

// languages are keyed by canonical name. Python has no commands: it runs in a warm interpreter.
type languages map[string]*Language

const python = "python"

var aliases = map[string]string{
	"py": python, "py3": python, "python3": python, "c++": "cpp", "cc": "cpp", "cxx": "cpp", "js": "javascript", "node": "javascript",
	"nodejs": "javascript", "ts": "typescript", "rs": "rust", "golang": "go", "sh": "bash", "shell": "bash", "c#": "csharp",
	"cs": "csharp", "rb": "ruby", "kt": "kotlin",
}

func canonical(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	return cmp.Or(aliases[name], name)
}

func readLanguages(node settings.Node) (languages, error) {
	all := languages{python: {name: python, File: "main.py"}}
	entries, err := node.Entries()
	for _, entry := range entries {
		l := &Language{name: canonical(entry.Key)}
		if err := entry.Decode(l); err != nil {
			return nil, err
		}
		l.Compile, l.Run = words(l.Compile), words(l.Run)
		switch {
		case all[l.name] != nil:
			return nil, entry.Errorf("%s is set up already; to choose Python's interpreter, set sandbox.python", l.name)
		case l.File != path.Base(l.File) || strings.Trim(l.File, "./") == "":
			return nil, entry.Get("file").Errorf("want a name without a folder, such as main.cpp")
		case len(l.Run) == 0:
			return nil, entry.Get("run").Errorf("want a command, such as ./main")
		}
		all[l.name] = l
	}
	return all, err
}

func words(command []string) []string {
	if len(command) == 1 {
		return strings.Fields(command[0])
	}
	return command
}

func (all languages) find(name string) (*Language, error) {
	if l := all[canonical(name)]; l != nil {
		return l, nil
	}
	return nil, fmt.Errorf("the recipe can run %s, not %.40q; add its commands under languages", strings.Join(slices.Sorted(maps.Keys(all)), ", "), name)
}
