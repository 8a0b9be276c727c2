package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
)

// foreteller remembers the first query, and guesses a question about it. It is right on its first sample only.
func foreteller(r *mock.Request) mock.Reply {
	if r.Schema != nil {
		return mock.Reply{JSON: map[string]any{"candidates": []any{map[string]any{"reason": "near", "grade": 2}}}}
	}
	seen := judgetest.Data(r)
	if seen["query"] == "refuse" {
		return mock.Reply{Fault: mock.Refusal}
	}
	if seen["memory"] == "" {
		seen["memory"] = seen["query"]
	}
	reply := "<memory>" + seen["memory"] + "</memory>"
	if strings.Contains(r.Messages[1], "last turn") {
		reply += fmt.Sprintf("<prediction>1. Back to %s, take %v?</prediction>", seen["memory"], r.Fields["seed"])
	}
	return mock.Reply{Content: reply}
}

func predictJob(t *testing.T, script func(*mock.Request) mock.Reply, turns int) (job, *mock.Server) {
	t.Helper()
	j, server := job{t, t.TempDir()}, &mock.Server{Script: script}
	j.write("recipe.yaml", "models: {m: "+serve(t, server)+"}\nrewards: {foresight: {type: next_query}}\nadvantage: {estimator: grpo}")
	var listed []string
	for i := range turns {
		listed = append(listed, fmt.Sprintf(`{"query": "topic %d", "response": "an answer"}`, i))
	}
	j.write("rows.jsonl", `{"id": "d", "next_query": "Back to topic 0, take 0?", "turns": [`+strings.Join(listed, ",")+"]}\n")
	return j, server
}

func predicting(more ...string) []string {
	return append([]string{"agent", "predict", "rows.jsonl", "-r", "recipe.yaml"}, more...)
}

func TestPredictWritesGroupsToScore(t *testing.T) {
	j, _ := predictJob(t, foreteller, 50)
	_, summary := j.run(0, predicting("--samples", "2", "-o", "groups.jsonl")...)
	wantInOutput(t, summary, "Reading turns (100)", "1 dialogue, 2 rollouts, 2 with a prediction")
	results, _ := j.run(0, "score", "groups.jsonl", "-r", "recipe.yaml")
	wantInOutput(t, results, `"reward":1,"advantage":0.7071`, `"reward":0.55,"advantage":-0.7071`, `"turns":50`)

	for history, guess := range map[string]string{"1": "topic 49", "full": `"turns":1`} {
		groups, _ := j.run(0, predicting("--history", history)...)
		wantInOutput(t, groups, guess)
	}
}

func TestPredictResumesAfterAKill(t *testing.T) {
	var calls atomic.Int64
	reached, killed := make(chan struct{}), make(chan struct{})
	j, server := predictJob(t, func(r *mock.Request) mock.Reply {
		if calls.Add(1) == 6 {
			close(reached)
			<-killed
		}
		return foreteller(r)
	}, 10)
	killOnceReached(t, j.command(predicting("-o", "groups.jsonl")...), reached)
	close(killed)
	if _, err := os.Stat(filepath.Join(j.dir, "groups.jsonl")); err == nil {
		t.Error("the killed run left its output")
	}
	resumed, _ := j.run(0, predicting()...)
	if n := server.Stats().Requests; n != 11 {
		t.Errorf("%d requests for 10 turns and the one in flight", n)
	}
	if fresh, _ := j.run(0, predicting("--store", "none")...); fresh != resumed {
		t.Errorf("resumed:\n%s\nfresh:\n%s", resumed, fresh)
	}
}

func TestPredictReportsWhatItLost(t *testing.T) {
	j, _ := predictJob(t, foreteller, 1)
	for _, flags := range [][]string{{"--history", "0"}, {"--history", "all"}, {"--memory", "0"}, {"--samples", "0"}, {"-o", "rows.jsonl"}} {
		_, complaint := j.run(2, predicting(flags...)...)
		wantInOutput(t, complaint, flags[0])
	}
	j.write("rows.jsonl", `{"turns": [{"query": "trains", "response": "a"}]}
{"turns": "none"}
{"turns": [{"query": "refuse", "response": "a"}], "next_query": "why?"}`)
	_, summary := j.run(3, predicting("-o", "groups.jsonl")...)
	wantInOutput(t, summary, "bad dialogue, first at line 2", "refused", "1 dialogue had no next query")
	counts, _ := j.run(3, predicting("-o", "groups.jsonl", "--json")...)
	wantInOutput(t, counts, `{"dialogues":2,"without_next_query":1,"rollouts":2,"predicted":1,`, `"rejected":[{"cause":"bad dialogue","count":1,`)
	if results, _ := j.run(3, "score", "groups.jsonl", "-r", "recipe.yaml"); strings.Count(results, `"reward":null`) != 2 {
		t.Errorf("a failure was scored:\n%s", results)
	}
}
