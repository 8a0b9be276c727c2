package cli

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/assay/assay/internal/settings"
)

var update = flag.Bool("update", false, "add to the pinned command line, and rewrite the table in docs/commands.md")

const (
	pinnedFile   = "testdata/pinned/commands.txt"
	pinnedHeader = `# The command line of assay: every command, argument, flag, type, default and choice.
# It is promised for good. Lines may be added, but never removed or changed.
# go test ./internal/cli -run TestCommandLineIsPinned -update adds the new ones.
`
)

func rootOf(t *testing.T) *kong.Node {
	t.Helper()
	return newParser(t.Context()).Model.Node
}

func flagsOf(command *kong.Node) []*kong.Flag {
	return slices.DeleteFunc(slices.Concat(command.AllFlags(false)...), func(f *kong.Flag) bool { return f.Name == "help" })
}

// typeOf names a type as a user meets it, so that Go's own names are free to change.
func typeOf(v *kong.Value) string {
	t, suffix := v.Target.Type(), ""
	switch {
	case v.IsSlice() && v.Flag != nil && v.Tag.Sep == ',':
		t, suffix = t.Elem(), ",..."
	case v.IsSlice():
		t, suffix = t.Elem(), "..."
	case t.Kind() == reflect.Pointer:
		t = t.Elem()
	}
	switch {
	case t == reflect.TypeFor[settings.Bytes]():
		return "size"
	case t == reflect.TypeFor[time.Duration](), t == reflect.TypeFor[age]():
		return "duration"
	case t.Name() == "Level":
		return "level"
	}
	return map[reflect.Kind]string{reflect.Bool: "switch", reflect.String: "text", reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number"}[t.Kind()] + suffix
}

// surface returns a line for each promise, sorted.
func surface(root *kong.Node) (lines []string) {
	for _, command := range root.Leaves(false) {
		path := command.Path()
		if lines = append(lines, path+": command"); command.Parent.DefaultCmd == command {
			lines = append(lines, path+": the default of "+command.Parent.Path())
		}
		pin := func(name string, v *kong.Value) {
			line := fmt.Sprintf("%s: %s %s", path, name, typeOf(v))
			if v.Required {
				line += " required"
			} else if v.Default != "" {
				line += " default " + v.Default
			}
			lines = append(lines, line)
			for _, word := range tagWords(v, "oneof") {
				lines = append(lines, fmt.Sprintf("%s: %s takes %s", path, name, word))
			}
		}
		for i, argument := range command.Positional {
			pin(fmt.Sprint("argument ", i+1), argument)
		}
		for _, f := range flagsOf(command) {
			if pin("--"+f.Name, f.Value); f.Short != 0 {
				lines = append(lines, fmt.Sprintf("%s: --%s is also -%c", path, f.Name, f.Short))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func TestCommandLineIsPinned(t *testing.T) {
	text, err := os.ReadFile(pinnedFile)
	if err != nil {
		t.Fatal(err)
	}
	pinned := slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	lines := surface(rootOf(t))
	for _, line := range pinned {
		if !slices.Contains(lines, line) {
			t.Errorf("%q no longer holds. Lines may be added to %s, but never removed or changed: put it back", line, pinnedFile)
		}
	}
	for _, line := range lines {
		command, _, _ := strings.Cut(line, ":")
		switch {
		case slices.Contains(pinned, line):
		case strings.HasSuffix(line, " required") && slices.Contains(pinned, command+": command"):
			t.Errorf("%q would break every earlier use of the command; make it optional", line)
		case !*update:
			t.Errorf("%q is new. If it is to be kept for good, add it with -update", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(pinnedFile, []byte(pinnedHeader+strings.Join(lines, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFlagMeansOneThing(t *testing.T) {
	// These names are of a role, which each command fills in its own way.
	ownSentence := []string{"corpus", "method", "output", "recipe", "rounds", "rubric", "samples", "threshold"}
	ownPlaceholder := []string{"corpus", "output", "rubric", "threshold"}
	ownDefault := append([]string{"holdout", "listen", "min-reward", "top-k", "turns"}, ownSentence...)
	first, shorts := map[string]*kong.Flag{}, map[rune]string{}
	for _, command := range rootOf(t).Leaves(false) {
		for _, f := range flagsOf(command) {
			if first[f.Name] == nil {
				first[f.Name] = f
			}
			other := first[f.Name]
			for what, differs := range map[string]bool{
				"short form":  f.Short != other.Short || f.Short != 0 && shorts[f.Short] != "" && shorts[f.Short] != f.Name,
				"type":        typeOf(f.Value) != typeOf(other.Value),
				"placeholder": f.PlaceHolder != other.PlaceHolder && !slices.Contains(ownPlaceholder, f.Name),
				"sentence":    f.Help != other.Help && !slices.Contains(ownSentence, f.Name),
				"default":     f.Default != other.Default && !slices.Contains(ownDefault, f.Name),
			} {
				if differs {
					t.Errorf("%s --%s has another %s than elsewhere", command.Path(), f.Name, what)
				}
			}
			if shorts[f.Short] = f.Name; !f.IsBool() && f.PlaceHolder == "" || !strings.HasSuffix(valueHelp(f.Value), ".") {
				t.Errorf("%s --%s lacks a placeholder or a sentence", command.Path(), f.Name)
			}
		}
		if !strings.Contains(command.Detail, "Example") {
			t.Errorf("the help of %s has no example", command.Path())
		}
	}
}

func TestOverviewFitsAScreen(t *testing.T) {
	root := rootOf(t)
	text := overview(root)
	if strings.Count(text, "\n") > 24 || regexp.MustCompile(`.{81}`).MatchString(text) {
		t.Errorf("it is larger than 24 lines of 80 columns:\n%s", text)
	}
	for _, command := range root.Children {
		if !regexp.MustCompile(`(?m)^(.{9}|Also: .*)` + command.Name + `\b`).MatchString(text) {
			t.Errorf("it lacks %s", command.Name)
		}
	}
}

func TestDocsListEveryCommand(t *testing.T) {
	const path = "../../docs/commands.md"
	var table strings.Builder
	table.WriteString("<!-- commands -->\n| Job | Command | What it does | `-o` |\n|---|---|---|---|\n")
	for _, top := range rootOf(t).Children {
		leaves := top.Leaves(false)
		if top.Leaf() {
			leaves = []*kong.Node{top}
		}
		for _, command := range leaves {
			use, writes := command.FullPath(), ""
			for _, argument := range command.Positional {
				use += " " + strings.NewReplacer("<", "", ">", "", " ", "").Replace(strings.ToUpper(argument.Summary()))
			}
			for _, f := range flagsOf(command) {
				switch {
				case f.Name != "output":
				case strings.HasPrefix(f.Help, "Write the rows"):
					writes = "rows"
				default:
					writes = map[string]string{"DIR": "folder", "FILE": "file"}[f.PlaceHolder]
				}
			}
			fmt.Fprintf(&table, "| %s | `%s` | %s | %s |\n", top.Tag.Get("job"), use, command.Help, writes)
		}
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`(?s)<!-- commands -->\n.*?<!-- end -->`).ReplaceAllLiteralString(string(page), table.String()+"<!-- end -->")
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if !strings.Contains(string(page), table.String()) {
		t.Errorf("%s is out of date; run go test ./internal/cli -run TestDocs -update", path)
	}
}

// The commands in the docs are run by internal/manual.
func TestHelpUsesOnlyFlagsThatExist(t *testing.T) {
	root, texts := rootOf(t), map[string]string{}
	for _, command := range root.Leaves(false) {
		texts["the help of "+command.Path()] = command.Detail + "\n" + command.Parent.Detail
	}
	use := regexp.MustCompile("(?m)(?:^ *|`|/|[|&] )assay +([a-z][^\n`|&#;]*)")
	for place, text := range texts {
		for _, found := range use.FindAllStringSubmatch(text, -1) {
			at := cursor{command: root}
			for word := range strings.FieldsSeq(found[1]) {
				name, _, _ := strings.Cut(word, "=")
				if at.command != root && at.flag == nil && len(name) > 1 && name[0] == '-' && at.flagNamed(name) == nil {
					t.Errorf("%s: assay %s: there is no %s", place, found[1], name)
				}
				at.pass(word)
			}
		}
	}
}
