// Package manual holds the README, docs/ and the examples' READMEs to their word.
//
// Each page's shell blocks are run in order, as by a [reader] who pastes them at
// the root of a fresh clone. To write a page that passes:
//
//   - Use files in examples/. Those that must be the reader's own go in
//     testdata/PAGE.txtar, whose comment is a script that runs first.
//   - A YAML block whose first line is "# NAME.yaml" is saved under that name.
//   - A command must succeed, unless its comment says "exits with N".
//   - A text block at most a paragraph after a shell block is what it prints, and
//     so is a JSON block after curl. Lines may be left out, and … matches anything.
//   - Scripted models answer at the OPENAI_* variables and on ports 8000 and 8001.
//     Any other server must be started by the page.
//   - A command that cannot run here needs an entry in [elsewhere].
package manual

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assay/assay/internal/cli"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/rubric/generate/generatetest"
	"github.com/assay/assay/internal/sandbox/sandboxtest"
)

const root = "../.."

var repository = os.DirFS(root)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"assay": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// needs prepares what a page takes for granted, or skips it.
var needs = map[string]func(*reader){
	"examples/code/README.md":   hasSandbox,
	"docs/skills.md":            hasSandbox,
	"docs/distill-judges.md":    hasSandbox,
	"docs/eval.md":              hasSandbox,
	"examples/python/README.md": func(r *reader) { sandboxtest.Python(r.t, "json") },
	"examples/spreadsheet/README.md": func(r *reader) {
		sandboxtest.With(r.t, "openpyxl")
		r.standIns = []string{"~/.venvs/sheets/bin/python", sandboxtest.Python(r.t, "openpyxl")}
	},
	// The mock's arbitrary replies would give no rubric, an empty stage, and a reward that pays for hacks.
	"docs/rubric-generate.md":            statesFacts,
	"examples/rubric-generate/README.md": statesFacts,
	"docs/export.md":                     writesTraces,
	"examples/export/README.md":          writesTraces,
	"docs/debias.md":                     hasNoBias,
	"examples/debias/README.md":          hasNoBias,
}

func hasSandbox(r *reader) { sandboxtest.Start(r.t, "auto", "") }

func statesFacts(r *reader) { r.model.Script = generatetest.Script }

func hasNoBias(r *reader) { r.model.Classify = func(string) float64 { return 0 } }

func writesTraces(r *reader) {
	r.model.Script = func(request *mock.Request) mock.Reply {
		if request.Fields["logprobs"] == true {
			return mock.Reply{}
		}
		const trace = "%d\nquery intent: \\boxed{yes}\ntopic match: \\boxed{yes}\nconstraints met: \\boxed{yes}\ncompleteness: \\boxed{no}\n%[1]d"
		return mock.Reply{Content: fmt.Sprintf(trace, crc32.ChecksumIEEE(request.Body)%5)}
	}
}

func TestCommandsRun(t *testing.T) {
	for _, p := range pages(t) {
		if !slices.ContainsFunc(p.blocks, func(b block) bool { return slices.ContainsFunc(b.statements(t), runsHere) }) {
			continue
		}
		t.Run(p.path, func(t *testing.T) {
			t.Parallel()
			r := newReader(t, p)
			for i, b := range p.blocks {
				switch b.language {
				case "sh":
					r.follow(b, p.outputOf(i))
				case "yaml":
					r.save(b)
				}
			}
		})
	}
}

func TestEveryFixtureHasItsPage(t *testing.T) {
	known := []string{recipeFiles}
	for _, p := range pages(t) {
		known = append(known, p.fixture())
	}
	err := fs.WalkDir(os.DirFS("."), "testdata", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.Contains(known, path) {
			t.Errorf("%s belongs to no page", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommandsInProseParse(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, p := range pages(t) {
		for _, span := range p.spans {
			line, _, _ := strings.Cut(span.text, ` \|`)
			if args, ours := strings.CutPrefix(line, "assay "); ours && !seen[args] {
				seen[args] = true
				if err := parses(strings.Fields(args)); err != nil {
					t.Errorf("%s: %s: %v", span.place(0), span.text, err)
				}
			}
		}
	}
}

var placeholder = regexp.MustCompile(`^\[?([A-Z]+(\.\.\.)?|…)\]?$`)

// parses puts part of a command line to assay's parser, and runs nothing.
// Arguments may be missing, and a flag's value may be missing or in capitals.
func parses(words []string) error {
	var args []string
	for i, word := range words {
		if !placeholder.MatchString(word) {
			args = append(args, word)
		} else if i > 0 && strings.HasPrefix(words[i-1], "-") {
			args = append(args, "0")
		}
	}
	out, err := exec.Command("assay", append(args, "--help")...).CombinedOutput()
	if err != nil && strings.HasPrefix(words[len(words)-1], "-") {
		out, err = exec.Command("assay", append(args, "0", "--help")...).CombinedOutput()
	}
	if err != nil {
		return errors.New(string(out))
	}
	return nil
}
