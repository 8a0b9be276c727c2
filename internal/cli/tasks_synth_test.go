package cli

import (
	"encoding/json"
	"os"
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
	cmd := j.command(args...)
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
