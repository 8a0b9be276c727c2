package manual

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// runnable matches the commands that a reader runs.
var runnable = regexp.MustCompile(`^(assay|awk|cat|cd|curl|echo|\$EDITOR|\$ASSAY_PYTHON|go run (\./cmd/assay|\./examples/\S+|\.))( |$)`)

// An excuse accounts for commands that cannot run in go test.
type excuse struct {
	command string // a pattern for how they start
	by      string // the file that runs them or, after "nothing: ", why none does
	source  string // the files that must have each of their --flags
	check   func(t *testing.T, words []string)
}

var elsewhere = []excuse{
	{command: `go install|\S*pip (install|wheel)|python3 -m venv`, by: ".ci/wheel"},
	{command: `\.ci/(run|full|wheel)`, by: "nothing: they are what runs the rest"},
	{command: `go test`, by: ".ci/run", check: testsExist},
	{command: `(python -m )?pytest|python python/tests/`, by: ".ci/full"},
	// Those with a target. The simulations take minutes, and are run by hand.
	{command: `go run \./bench`, by: ".ci/full", check: benchmarksExist},
	{command: `python -m bench\.lab`, by: ".ci/full", source: "bench/lab/__main__.py", check: experimentsExist},
	{command: `python bench/(trl|retriever)/`, by: "nothing: each trains or runs a real model for minutes"},

	// These need PyTorch.
	{command: `python examples/trl/train\.py`, by: ".ci/full", source: "examples/trl/train.py"},
	{command: `python examples/debias/`, by: "python/tests/losses/test_debias_trainer.py", source: "examples/debias/*.py"},
	{command: `python examples/qgs/`, by: "python/tests/nn/test_qgs_log.py", source: "examples/qgs/*.py"},
	{command: `python train_stages\.py`, by: "python/tests/methods/test_next_query.py", source: "examples/next-query/train_stages.py"},
	{command: `python train_generator\.py`, by: "python/tests/methods/test_step_rubrics.py", source: "examples/search-agent/train_generator.py"},
	{command: `python train_roles\.py`, by: "python/tests/methods/test_selfplay.py", source: "examples/selfplay/train_roles.py"},
	{command: `python sft\.py`, by: "python/tests/methods/test_synth_sft.py", source: "examples/synth/sft.py"},
	{command: `python -m assay_rl\.nn\.resrank`, by: "python/tests/nn/test_resrank_search.py", source: "python/assay_rl/nn/resrank/__main__.py"},

	// These are other people's programs.
	{command: `python -m verl\.|trainer\.v1\.|\+assay\.`, by: "nothing: verl needs a GPU; python/tests/test_verl.py gives its parts these settings"},
	{command: `--rm-type|--custom-rm-path|--reward\.remote_url`, by: "nothing: slime and OpenRLHF need a GPU"},
	{command: `vllm serve`, by: "nothing: it needs a GPU; a scripted model stands in"},
	{command: `hf download|python (convert_hf_to_gguf|gguf-py/)`, by: "nothing: they need the Hub and a clone of llama.cpp"},
	{command: `createdb`, by: "nothing: the page is given a database"},
	{command: `docker compose|openssl rand`, by: "nothing: CI has no Docker", check: containerCommandParses},
}

func excuseFor(words []string) int {
	return slices.IndexFunc(elsewhere, func(e excuse) bool {
		return regexp.MustCompile(`^(` + e.command + `)`).MatchString(strings.Join(words, " "))
	})
}

func isRunnable(words []string) bool { return runnable.MatchString(strings.Join(words, " ")) }

func runsHere(s statement) bool {
	return !slices.ContainsFunc(s.commands, func(words []string) bool { return !isRunnable(words) })
}

var commandInProse = regexp.MustCompile(`^(go (install|run|test)|pip|pytest|python3?|docker) `)

func TestEveryOtherCommandIsAccountedFor(t *testing.T) {
	used := map[int]bool{}
	for _, p := range pages(t) {
		for _, s := range statementsOf(t, p) {
			if runsHere(s) {
				continue
			}
			t.Run(s.place, func(t *testing.T) {
				for _, words := range s.commands {
					i := excuseFor(words)
					if i < 0 {
						t.Fatalf("nothing runs %s. Add it to runnable or to elsewhere, or give it a line of its own", words)
					}
					used[i] = true
					elsewhere[i].checkCommand(t, words)
				}
			})
		}
	}
	for i, e := range elsewhere {
		if !used[i] {
			t.Errorf("no page has a command like %s; remove its entry", e.command)
		}
		if !strings.HasPrefix(e.by, "nothing: ") {
			read(t, e.by)
		}
	}
}

// statementsOf includes the commands in a page's prose.
func statementsOf(t *testing.T, p page) (all []statement) {
	t.Helper()
	for _, b := range slices.Concat(p.blocks, p.spans) {
		if b.language == "" && commandInProse.MatchString(b.text) {
			b.language = "sh"
		}
		all = append(all, b.statements(t)...)
	}
	return all
}

var (
	ourPath   = regexp.MustCompile(`^(\./|\.ci/|bench/|examples/|python/)`)
	ourModule = regexp.MustCompile(`assay_rl(\.\w+)+`)
)

// checkCommand looks for the files, Python names and flags that a command uses.
func (e excuse) checkCommand(t *testing.T, words []string) {
	t.Helper()
	source := ""
	if e.source != "" {
		source = read(t, e.source)
	}
	for _, word := range words {
		if ourPath.MatchString(word) && !exists(path.Clean(strings.TrimSuffix(word, "..."))) {
			t.Errorf("there is no %s", word)
		}
		if name := ourModule.FindString(word); name != "" {
			file := "python/" + strings.ReplaceAll(name, ".", "/")
			if !exists(file) && !exists(file+".py") && !strings.Contains(read(t, path.Dir(file)+".py"), "def "+path.Base(file)+"(") {
				t.Errorf("there is no %s", name)
			}
		}
		if e.source != "" && strings.HasPrefix(word, "--") && !strings.Contains(source, `"`+word+`"`) {
			t.Errorf("%s has no %s", e.source, word)
		}
	}
	if e.check != nil {
		e.check(t, words)
	}
}

func exists(pattern string) bool {
	paths, _ := fs.Glob(repository, pattern)
	return len(paths) > 0
}

// names returns the words before the first flag, less placeholders.
func names(words []string) []string {
	if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }); i >= 0 {
		words = words[:i]
	}
	return slices.DeleteFunc(slices.Clone(words), placeholder.MatchString)
}

func benchmarksExist(t *testing.T, words []string) {
	t.Helper()
	for _, name := range names(words[3:]) {
		if !strings.Contains(read(t, "bench/main.go"), `"`+name+`":`) {
			t.Errorf("there is no benchmark %s", name)
		}
	}
}

func experimentsExist(t *testing.T, words []string) {
	t.Helper()
	for _, name := range names(words[3:]) {
		if name != "all" && !exists("bench/lab/"+name+".py") {
			t.Errorf("there is no experiment %s", name)
		}
	}
}

func testsExist(t *testing.T, words []string) {
	t.Helper()
	dir := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, ".") })
	for i, word := range words[1:] {
		if words[i] != "-run" && words[i] != "-bench" || word == "^$" || placeholder.MatchString(word) {
			continue
		}
		for name := range strings.SplitSeq(word, "|") {
			if dir < 0 || !regexp.MustCompile(`(?m)^func \w*`+name).MatchString(read(t, path.Join(words[dir], "*_test.go"))) {
				t.Errorf("no test is named like %s", name)
			}
		}
	}
}

func containerCommandParses(t *testing.T, words []string) {
	t.Helper()
	if i := slices.Index(words, "assay"); i > 0 {
		if !strings.Contains(read(t, "compose.yaml"), words[i-1]+":") {
			t.Errorf("compose.yaml has no service %s", words[i-1])
		}
		if err := parses(words[i+1:]); err != nil {
			t.Error(err)
		}
	}
}
