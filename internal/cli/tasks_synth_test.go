package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

func synthExample(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs("../../examples/synth/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func synthRows(j job, name string) int {
	j.Helper()
	text, err := os.ReadFile(filepath.Join(j.dir, name))
	if err != nil {
		j.Fatal(err)
	}
	return strings.Count(string(text), "\n")
}

func TestSynthByTemplate(t *testing.T) {
	j, triples := job{t, t.TempDir()}, synthExample(t, "triples.csv")
	stdout, stderr := j.run(0, "tasks", "synth", triples, "--search", synthExample(t, "passages.jsonl"), "--count", "50", "-o", "out", "--json")
	var r synthReport
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		t.Fatal(err)
	}
	if r.Train == 0 || r.Test == 0 || synthRows(j, "out/train.jsonl") != r.Train || synthRows(j, "out/test.jsonl") != r.Test ||
		synthRows(j, "out/dropped.jsonl") != 50-r.Phases[3].Kept || !strings.Contains(stdout, "the readers") || !strings.Contains(stderr, "Phase 2") {
		t.Error(stdout, stderr)
	}
	j.run(2, "tasks", "synth", "absent.csv", "-o", "out")
	j.run(2, "tasks", "synth", triples, "-o", "out", "--count", "0")
	j.run(2, "tasks", "synth", triples, "-o", "out", "--readers", "a")
	j.write("holed.tsv", "a\tr\tb\nb\tq\tc\nc\tp\t \nc\tp\td\n")
	if stdout, _ := j.run(3, "tasks", "synth", "holed.tsv", "-o", "out"); !strings.Contains(stdout, "line 3") {
		t.Error(stdout)
	}
}

func killOnceReached(t *testing.T, cmd *exec.Cmd, reached <-chan struct{}) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		t.Fatal("it ended before the kill:", err)
	case <-reached:
	}
	_ = cmd.Process.Kill()
	<-ended
}

func TestSynthResumesAfterAKill(t *testing.T) {
	const killedAt = 20
	var calls atomic.Int64
	reached, killed := make(chan struct{}), make(chan struct{})
	server := &mock.Server{Script: func(*mock.Request) mock.Reply {
		if calls.Add(1) == killedAt {
			close(reached)
			<-killed
		}
		return mock.Reply{}
	}}
	j := newJob(t, strings.Replace(serve(t, server), "concurrency: 8", "concurrency: 1", 1), "{answer: {type: search_efficiency}}")
	args := []string{"tasks", "synth", synthExample(t, "triples.csv"), "-r", "recipe.yaml", "--count", "6", "-o", "out"}
	killOnceReached(t, j.command(args...), reached)
	close(killed)

	before := calls.Load()
	resumed, _ := j.run(0, args...)
	rest := calls.Load() - before
	fresh, _ := j.run(0, append(args, "--store", "none")...)
	// The last answers before the kill may not have been stored.
	if whole := calls.Load() - before - rest; resumed != fresh || rest > whole-killedAt/2 {
		t.Errorf("%d calls to resume, of %d\n%s\n%s", rest, whole, resumed, fresh)
	}
}

func TestExportTrajectories(t *testing.T) {
	j := job{t, t.TempDir()}
	stdout, _ := j.run(0, "tasks", "export", synthExample(t, "rollouts.jsonl"), "-o", "sft", "--short", "100", "--json")
	if !strings.Contains(stdout, `"short":1,"long":2,"left_out":{"not correct":1}`) || synthRows(j, "sft/short.jsonl") != 1 || synthRows(j, "sft/long.jsonl") != 2 {
		t.Error(stdout)
	}
	j.run(2, "tasks", "export", synthExample(t, "rollouts.jsonl"), "-o", "sft", "-r", "math")
}

func TestExportResumesAfterAKill(t *testing.T) {
	const rows, killedAt = 12, 9
	var calls atomic.Int64
	reached, killed := make(chan struct{}), make(chan struct{})
	server := &mock.Server{Script: func(*mock.Request) mock.Reply {
		if calls.Add(1) == killedAt {
			close(reached)
			<-killed
		}
		return mock.Reply{JSON: map[string]any{"answer": "", "reason": "", "verdict": "agrees"}}
	}}
	j := job{t, t.TempDir()}
	j.write("recipe.yaml", "models: {m: "+strings.Replace(serve(t, server), "concurrency: 8", "concurrency: 1", 1)+"}\nrewards: {answer: {type: search_efficiency, model: m}}")
	var groups strings.Builder
	for i := range rows {
		fmt.Fprintf(&groups, `{"prompt": "Where?", "reference": "Paris", "responses": [{"messages": [{"role": "assistant", "content": "<search>q</search>"}, `+
			`{"role": "tool", "content": "found"}, {"role": "assistant", "content": "<answer>capital %d</answer>"}]}]}`+"\n", i)
	}
	j.write("rollouts.jsonl", groups.String())
	args := []string{"tasks", "export", "rollouts.jsonl", "-r", "recipe.yaml", "-o", "sft"}
	killOnceReached(t, j.command(args...), reached)
	close(killed)
	if _, err := os.Stat(filepath.Join(j.dir, "sft/short.jsonl")); err == nil {
		t.Error("the killed run left its output")
	}
	before := calls.Load()
	j.run(0, args...)
	// The last answers before the kill may not have been stored.
	if rest, n := calls.Load()-before, synthRows(j, "sft/short.jsonl"); n != rows || rest > rows-killedAt/2 {
		t.Errorf("%d calls to resume, and %d rows", rest, n)
	}
}

func TestAnAgentsAttemptsAtSynthesisedQuestionsAreExported(t *testing.T) {
	var task struct {
		Prompt    string
		Reference []string
	}
	var known atomic.Value
	server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
		if len(r.Messages) == 2 {
			return r.Call("search", map[string]any{"query": known.Load()})
		}
		return r.Call("answer", map[string]any{"answer": known.Load(), "citations": []string{"1"}})
	}}
	j, passages := newJob(t, serve(t, server), "{answer: {type: search_efficiency}}"), synthExample(t, "passages.jsonl")
	j.run(0, "tasks", "synth", synthExample(t, "triples.csv"), "--count", "1", "--holdout", "0", "-o", "out")
	row, _ := os.ReadFile(filepath.Join(j.dir, "out/train.jsonl"))
	if err := json.Unmarshal(row, &task); err != nil {
		t.Fatal(err)
	}
	known.Store(task.Reference[0])
	j.run(0, "agent", "run", "out/train.jsonl", "--search", passages, "-r", "recipe.yaml", "-o", "rollouts.jsonl")
	stdout, _ := j.run(0, "tasks", "export", "rollouts.jsonl", "-o", "sft")
	if example, _ := os.ReadFile(filepath.Join(j.dir, "sft/short.jsonl")); !strings.Contains(string(example), task.Prompt) {
		t.Error(stdout, string(example))
	}
}
