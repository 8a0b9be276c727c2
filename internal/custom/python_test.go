package custom

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

// python is the interpreter itself, without any version manager's slow shim.
var python = sync.OnceValues(func() (string, error) {
	out, err := exec.Command(cmp.Or(os.Getenv("ASSAY_PYTHON"), "python3"), "-c", "import sys; print(sys.executable)").Output()
	return strings.TrimSpace(string(out)), err
})

// project writes files, given as names and contents, to a new folder.
func project(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func newPython(t *testing.T, env reward.Env, keys string) *pool {
	t.Helper()
	interpreter, err := python()
	if err != nil {
		t.Skipf("Python is needed, on PATH as python3 or in ASSAY_PYTHON: %v", err)
	}
	scorer, err := rewardtest.Build(new(Python), fmt.Sprintf("{python: %q, %s}", interpreter, keys), env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { scorer.(*pool).Close() })
	return scorer.(*pool)
}

// function returns a pool of one worker for the f in source.
func function(t *testing.T, source, keys string) *pool {
	t.Helper()
	return newPython(t, reward.Env{Dir: project(t, "r.py", source)}, "file: r.py, function: f, workers: 1, "+keys)
}

func TestSignatures(t *testing.T) {
	const (
		plain = `{"prompt": "q", "reference": "ab", "step": 7, "level": 3, "responses": ["ab", {"text": "", "level": 4}]}`
		chat  = `{"prompt": [{"role": "system", "content": "s"}, {"role": "user", "content": "q"}], "responses": [{"text": "abc", "tokens": 9}]}`
		verl  = `{"data_source": "d", "extra_info": {"k": 5}, "reference": "ab", "responses": ["ab", "x"]}`
	)
	for name, c := range map[string]struct{ source, keys, row, want string }{
		"text for text":         {`def f(completions, **kw): return [len(c) for c in completions]`, "", plain, "2, 0"},
		"messages for messages": {`def f(prompts, completions): return [10 * len(prompts[0]) + len(completions[0])]`, "", chat, "21"},
		"messages by source":    {`def f(completions): return [len(c[0]["content"]) for c in completions]`, "", plain, "2, 0"},
		"messages by helper":    {"def g(c): return c[-1]['content']\ndef f(completions): return [len(g(c)) for c in completions]", "", plain, "2, 0"},
		"messages by type":      {`def f(completions: list[list[dict]]): return map(len, completions)`, "", plain, "1, 1"},
		"text by type":          {`def f(prompts, completions: list[str]): return [prompts + completions == ["s\n\nq", "abc"]]`, "", chat, "1"},
		"form by key":           {`def f(completions): return map(len, completions)`, "completions: text", chat, "3"},
		"tool calls": {`def f(completions): return [completions[0][0]["tool_calls"][0]["function"]["arguments"]["n"]]`, "",
			`{"responses": [{"tool_calls": [{"function": {"name": "g", "arguments": "{\"n\": 6}"}}]}]}`, "6"},
		"columns":             {`def f(completions, **kw): return kw["level"]`, "", plain, "3, 4"},
		"columns are copies":  {`def f(completions, tests): return [t.pop() for t in tests]`, "", `{"tests": [1, 2], "responses": ["a", "b"]}`, "2, 2"},
		"reference by name":   {`def f(completions, solution): return [c == s for c, s in zip(completions, solution)]`, "", plain, "1, 0"},
		"absent reference":    {`def f(completions, solution): return [0]`, "", chat, "no reference"},
		"absent column":       {`def f(completions, tests): return [0]`, "", chat, "no such column"},
		"None and NaN":        {`def f(completions): return None, float("nan")`, "", plain, "no value, not a number"},
		"text is no number":   {`def f(completions): return ["1", [1, 2]]`, "", plain, "not a number, not a number"},
		"too few":             {`def f(completions): return [1]`, "", plain, "wrong shape, wrong shape"},
		"no list":             {`def f(completions): return 1`, "", chat, "wrong shape"},
		"a library's scalar":  {"class S:\n def __float__(s): return 0.5\ndef f(completions): return [S()]", "", chat, "0.5"},
		"a library's array":   {"import array\ndef f(completions): return array.array('f', [1, 2])", "", plain, "1, 2"},
		"trainer state":       {`def f(completions, trainer_state): return trainer_state.global_step, trainer_state.max_steps`, "kwargs: {trainer_state: {max_steps: 50}}", plain, "7, 50"},
		"unknown step":        {"def f(completions, **kw):\n try: return [kw['trainer_state'].global_step]\n except Exception: return [0]", "", chat, "needs the trainer"},
		"length of ids":       {`def f(completion_ids): return map(len, completion_ids)`, "", chat, "9"},
		"no estimated length": {`def f(completion_ids): return map(len, completion_ids)`, "", plain, "needs the trainer, needs the trainer"},
		"no made-up ids":      {`def f(completion_ids): return [len(set(completion_ids[0]))]`, "", chat, "needs the trainer"},
		"real ids":            {`def f(completion_ids): return map(sum, completion_ids)`, "", `{"responses": [{"text": "a", "completion_ids": [4, 5]}]}`, "9"},
		"async object":        {"class R:\n async def __call__(s, completions): return [8]\nf = R()", "", chat, "8"},
		"factory":             {`def f(n): return lambda completions: [n]`, "factory: {n: 4}", chat, "4"},

		"verl":                {`def f(data_source, solution_str, ground_truth, extra_info): return extra_info["k"] * (data_source + solution_str == "d" + ground_truth)`, "", verl, "5, 0"},
		"verl with kwargs":    {`def f(solution_str, bonus): return {"score": bonus}`, "kwargs: {bonus: 0.25}", verl, "0.25, 0.25"},
		"verl without score":  {`def f(solution_str): return {"acc": 1}`, "", chat, "not a number"},
		"reference is used":   {`def f(solution_str, ground_truth): return solution_str == ground_truth`, "", chat, "no reference"},
		"reference is unused": {`def f(solution_str, ground_truth): return 1`, "", chat, "1"},
		"hidden parameters":   {`def f(*args, **kw): return len(kw)`, "signature: verl", chat, "4"},
		"one loop":            {"import asyncio\nloops = set()\nasync def f(solution_str):\n loops.add(asyncio.get_running_loop())\n return len(loops)", "", verl, "1, 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, function(t, c.source, c.keys), c.row, c.want)
		})
	}
}

func TestEvidence(t *testing.T) {
	t.Parallel()
	const row = `{"responses": ["a", "b"]}`
	scores := check(t, function(t, `def f(solution_str): return {"score": 1, "pred": solution_str, "odd": [float("nan"), {1}]}`, ""), row, "1, 1")
	mustContain(t, scores[1].Evidence, "pred:b", "odd:[nan {1}]")

	logs := "def f(completions, log_extra, log_metric):\n log_extra('pred', completions)\n log_metric('rate', 0.5)\n return [1, 1]"
	mustContain(t, check(t, function(t, logs, ""), row, "1, 1")[1].Evidence, "pred:b", "rate:0.5")

	indexes := "def f(completions): return [m['content'] for c in completions for m in c]"
	mustContain(t, check(t, function(t, indexes, ""), row, "function raised, function raised")[0].Error, "try completions: messages")
}

func TestImports(t *testing.T) {
	dir := project(t,
		"loose/helper.py", "N = 1",
		"loose/r.py", "import helper, pickle\ndef f(solution_str): return helper.N * (pickle.loads(pickle.dumps(f)) is f)",
		"loose/json.py", "import json\ndef f(solution_str): return json.loads('2')",
		"pkg/__init__.py", "",
		"pkg/helper.py", "N = 3",
		"pkg/r.py", "from .helper import N\ndef f(solution_str): return N",
		"heavy/__init__.py", "import absent_trainer",
		"heavy/colorsys.py", "from colorsys import ONE_THIRD\ndef f(solution_str): return 12 * ONE_THIRD",
	)
	for keys, want := range map[string]string{
		"file: loose/r.py, function: f":        "1",
		"file: loose/json.py, function: f":     "2",
		"file: pkg/r.py, function: f":          "3",
		"function: 'pkg.r:f'":                  "3",
		"file: heavy/colorsys.py, function: f": "4",
	} {
		t.Run(keys, func(t *testing.T) {
			t.Parallel()
			check(t, newPython(t, reward.Env{Dir: dir}, keys), `{"responses": ["a"]}`, want)
		})
	}
}

func TestStartFails(t *testing.T) {
	for name, c := range map[string]struct{ source, keys, want string }{
		"another name":     {"def reward(completions): ...", "", "set function to one of reward"},
		"absent package":   {"import absent_package", "", "import absent_package\nModuleNotFoundError: No module named 'absent_package'\nInstall it for"},
		"syntax":           {"def f(:", "", "SyntaxError"},
		"exit":             {"import os, sys\nprint('no GPU')\nos._exit(4)", "", "exit status 4"},
		"other parameters": {"def f(x, y): ...", "", "f(x, y) takes neither"},
		"lacks a keyword":  {"def f(solution_str, bonus): ...", "", "requires bonus"},
		"unwanted keyword": {"def f(solution_str): ...", "kwargs: {bonus: 1}", "takes no bonus"},
		"a class":          {"class f: ...", "", "under factory"},
		"no function":      {"f = 3", "", "cannot be called"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mustContain(t, function(t, c.source, c.keys).Start(t.Context()), c.want)
		})
	}
}

func TestPythonSettings(t *testing.T) {
	env := reward.Env{Dir: project(t, "rewards.py", "")}
	for keys, want := range map[string]string{
		"{function: f}":                       "unless function names a module",
		"{file: reward.py}":                   "use rewards.py",
		"{file: rewards.py, function: 'm:f'}": "not both",
		"{file: rewards.py, kwargs: [1]}":     "want names and values",
	} {
		_, err := rewardtest.Build(new(Python), keys, env)
		mustContain(t, err, want)
	}
	t.Setenv("ASSAY_PYTHON", "absent-python")
	scorer := rewardtest.New(t, new(Python), "{function: 'm:f'}")
	mustContain(t, scorer.(*pool).Start(t.Context()), "absent-python", "name an interpreter")
}

func TestProbeAndClose(t *testing.T) {
	t.Parallel()
	p := function(t, "import atexit\natexit.register(open, __file__ + '.done', 'w')\ndef f(completions: list[str]): ...", "")
	if err := p.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	var findings []llm.Finding
	p.Probe(t.Context(), func(f llm.Finding) { findings = append(findings, f) })
	mustContain(t, findings, "version 3.", "f(completions)", "trl: once for each group, with completions as text")

	p.Close()
	if _, err := os.Stat(p.program.setup["file"].(string) + ".done"); err != nil {
		t.Errorf("the exit handler did not run: %v", err)
	}
	_, err := p.Score(t.Context(), parseGroup(t, `{"responses": ["a"]}`))
	mustContain(t, err, "stopped")
}
