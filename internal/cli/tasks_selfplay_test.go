package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/tasks/selfplay/selfplaytest"
)

// selfplayScript asks one question whatever the answer, so that it is sound for Veymouth alone.
func selfplayScript(r *mock.Request) mock.Reply {
	switch {
	case len(r.Tools()) == 0:
		return selfplaytest.Reading(r, []string{"Veymouth"})
	case !strings.HasPrefix(r.Messages[1], "Answer: "):
		return r.Call("answer", map[string]any{"answer": "Carrow"})
	case len(r.Messages) < 6:
		return r.Call("search", map[string]any{"query": []string{"Mira Holt", "Lantern Bridge"}[len(r.Messages)/4]})
	}
	return r.Call("question", map[string]any{"question": "In which town stands the thing that Mira Holt built?"})
}

func selfplayJob(t *testing.T, server *mock.Server) (job, []string) {
	t.Helper()
	example, err := filepath.Abs("../../examples/selfplay")
	if err != nil {
		t.Fatal(err)
	}
	j := newJob(t, serve(t, server), `{proposer: {type: search_proposer, when: 'role == "proposer"'}, solver: {type: search_solver, when: 'role == "solver"'}}`)
	return j, []string{
		"tasks", "selfplay", filepath.Join(example, "answers.jsonl"), "--search", filepath.Join(example, "corpus.jsonl"),
		"-r", "recipe.yaml", "-o", "groups.jsonl", "--pool", "pool.jsonl", "--json",
	}
}

func TestSelfplayWritesWhatScoreTakes(t *testing.T) {
	server := &mock.Server{Script: selfplayScript}
	j, args := selfplayJob(t, server)
	stdout, stderr := j.run(0, args...)
	if !strings.Contains(stdout, `"accepted":1,"rejected":{"fails the reading check":3},"refilled":0,"dropped":3,"unsolved":1,"proposer_reward":0.25`) ||
		!strings.Contains(stderr, "Step 0: solving (1)") {
		t.Error(stdout, stderr)
	}
	paid := server.Stats().Requests
	scores, summary := j.run(0, "score", "groups.jsonl", "-r", "recipe.yaml")
	if server.Stats().Requests != paid || strings.Count(scores, `"accepted":true`) != 1 || !strings.Contains(summary, "1 of 1 accepted question had no right") {
		t.Errorf("%d more requests:\n%s%s", server.Stats().Requests-paid, scores, summary)
	}
	// The policy's weights may have changed, so the next step reuses none of its replies.
	if j.run(0, append(args, "--step", "1")...); server.Stats().Requests < paid+4*3+5 {
		t.Errorf("the next step made only %d requests", server.Stats().Requests-paid)
	}
	if pool, _ := os.ReadFile(filepath.Join(j.dir, "pool.jsonl")); strings.Count(string(pool), "\n") != 1 {
		t.Errorf("the pool is:\n%s", pool)
	}
	for _, bad := range [][]string{{"--batch", "0"}, {"--max-solved", "2"}, {"--pool", "groups.jsonl"}, {"--model", "other"}} {
		j.run(2, append(args, bad...)...)
	}
}

func TestSelfplayWorksInAPipe(t *testing.T) {
	server := &mock.Server{Script: selfplayScript, Record: true}
	j, args := selfplayJob(t, server)
	cmd := j.command("tasks", "selfplay", "-", "--search", args[4], "-r", "recipe.yaml", "--max-tokens", "777")
	cmd.Stdin = strings.NewReader(`{"answer": "Kell"}`)
	groups, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	wantInOutput(t, string(groups), `"role":"proposer"`, "Kell")
	if limit := server.Requests()[0].Fields["max_tokens"]; fmt.Sprint(limit) != "777" {
		t.Errorf("the proposer's limit was %v", limit)
	}
}

func TestSelfplayResumesAfterAKill(t *testing.T) {
	var seen atomic.Int64
	halfway := make(chan struct{})
	j, args := selfplayJob(t, &mock.Server{Script: selfplayScript, Latency: func(*mock.Request) time.Duration {
		if seen.Add(1) == 45 {
			close(halfway)
		}
		return 5 * time.Millisecond
	}})
	args = append(args, "--steps", "5")
	cmd := j.command(args...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	select {
	case <-halfway:
	case <-time.After(time.Minute):
		t.Error("the run never got half way")
	}
	_, _ = cmd.Process.Kill(), cmd.Wait()
	j.run(0, args...)
	resumed, _ := os.ReadFile(filepath.Join(j.dir, "groups.jsonl"))
	both := seen.Load()
	j.run(0, append(args, "--store", "fresh")...)
	whole, _ := os.ReadFile(filepath.Join(j.dir, "groups.jsonl"))
	if one := seen.Load() - both; both > one+8 || string(resumed) != string(whole) {
		t.Errorf("%d requests for %d calls, 8 at a time; the same groups: %v", both, one, string(resumed) == string(whole))
	}
}
