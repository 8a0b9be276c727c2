package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/llamacpp/llamacpptest"
	"github.com/assay/assay/internal/llm/mock"
)

// newSearchJob has the example's files, and a recipe that scores step rubrics.
func newSearchJob(t *testing.T, model string) job {
	t.Helper()
	j := newJob(t, model, "{rubric: {type: step_rubric}}")
	for _, name := range []string{"corpus.jsonl", "questions.jsonl"} {
		text, err := os.ReadFile("../../examples/search-agent/" + name)
		if err != nil {
			t.Fatal(err)
		}
		j.write(name, string(text))
	}
	return j
}

func agentArgs(command string, more ...string) []string {
	return append([]string{"agent", command, "questions.jsonl", "-r", "recipe.yaml", "--search", "corpus.jsonl"}, more...)
}

var builtBy, bornIn = regexp.MustCompile(`built by (\w+ \w+)`), regexp.MustCompile(`born in (\w+)`)

// follower goes from a site to its builder, and answers with the builder's town.
func follower(r *mock.Request) mock.Reply {
	switch text := r.Prompt(); {
	case len(r.Tools()) == 0 && r.Schema == nil:
		return mock.Reply{Content: "1. [0.5] names the builder\n2. [0.3] is new\n3. [0.2] is short"}
	case len(r.Tools()) == 0:
		return mock.Reply{}
	case strings.Contains(text, "REFUSE"):
		return mock.Reply{Fault: mock.Refusal}
	case bornIn.MatchString(text):
		return r.Call("answer", map[string]any{"answer": bornIn.FindStringSubmatch(text)[1], "citations": []any{1, 2}})
	case builtBy.MatchString(text):
		return r.Call("search", map[string]any{"query": builtBy.FindStringSubmatch(text)[1] + " engineer" + strings.Repeat("?", len(fmt.Sprint(r.Fields["temperature"])))})
	}
	return r.Call("search", map[string]any{"query": r.Messages[1][strings.LastIndex(r.Messages[1], " of "):][:12]})
}

func wantInOutput(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in %.2000s", want, text)
		}
	}
}

func TestAgentRunWritesGroupsToScore(t *testing.T) {
	server := &mock.Server{Script: follower, Record: true}
	j := newSearchJob(t, serve(t, server))
	j.write("questions.jsonl", "\ufeff"+`{"ID": "a", "Question": "Where was the builder of Orrin Mill born?", "answer": "Kell", "note": "PRIVATE"}`+"\r\n\r\n"+
		`{"ID": "b", "Question": "REFUSE", "answer": "x"}`+"\n"+`{"ID": "c", "Question": " ", "answer": "x"}`)
	args := agentArgs("run", "--top-k", "1", "--rubrics", "inject", "--samples", "2")
	groups, summary := j.run(3, args...)
	wantInOutput(t, summary, "Answering (2)", "2  model refused, first at question b", "item c: it has no question")
	counts, _ := j.run(3, append(args, "--json")...)
	wantInOutput(t, counts, `"rollouts":4,"answered":2,"cited":2,"searches":4,"steps":{"advised":4}`, `"missing":[{"cause":"model refused","count":2,`)
	wantInOutput(t, groups, `"citations":["site0","person0"]`, `"verdict":"advised"`)
	if slices.ContainsFunc(server.Requests(), func(r *mock.Request) bool { return strings.Contains(r.Prompt(), "PRIVATE") }) {
		t.Error("a model saw a column that is not the question")
	}
	j.write("answers.jsonl", groups)
	scores, _ := j.run(3, "score", "answers.jsonl", "-r", "search-answer")
	if strings.Count(scores, `"exact":{"value":1`) != 2 || strings.Count(scores, `"exact":{"value":null`) != 2 {
		t.Error(scores)
	}
}

func TestAgentRunDrawsAgainUnderAnotherSeed(t *testing.T) {
	server := &mock.Server{Script: follower}
	j := newSearchJob(t, serve(t, server))
	calls := func(seed string) int {
		before := server.Stats().Requests
		j.run(0, agentArgs("run", "--once", "--temperature", "1", "--seed", seed)...)
		return server.Stats().Requests - before
	}
	if first, same, other := calls("0"), calls("0"), calls("2147483647"); first == 0 || same != 0 || other != first {
		t.Errorf("%d calls, then %d under the same seed and %d under another", first, same, other)
	}
}

func TestAgentRunReadsDocumentsWithoutSearch(t *testing.T) {
	server := &mock.Server{Script: follower, Record: true}
	j := newSearchJob(t, serve(t, server))
	j.write("questions.jsonl", `{"question": "Where?", "documents": ["A mill.", {"title": "Voss", "text": "born in Kell", "label": "PRIVATE"}]}`)
	groups, summary := j.run(0, "agent", "run", "questions.jsonl", "-r", "recipe.yaml")
	wantInOutput(t, groups+summary, `"citations":["1","2"]`, "no --search")
	if shown := judgetest.Data(server.Requests()[0])["passages"]; shown != "[1] A mill.\n[2] Voss born in Kell" {
		t.Error(shown)
	}
}

func TestAgentBranchWritesPointsToScore(t *testing.T) {
	j := newSearchJob(t, serve(t, new(mock.Server)))
	points, summary := j.run(0, agentArgs("branch", "--turns", "3", "--per-depth", "1", "--samples", "2", "--holdout", "1")...)
	wantInOutput(t, points, `"depth":1`, `"split":"test"`, `"borda":[`)
	wantInOutput(t, summary, "dropped at the first step", "dropped over --per-depth", "Writing rubrics")
	j.write("points.jsonl", points)
	if scores, _ := j.run(0, "score", "points.jsonl", "-r", "recipe.yaml"); strings.Count(scores, `"rubric":{"value":0`) != 2*strings.Count(points, "\n") {
		t.Error(scores)
	}
}

func TestAgentCommandsResumeAfterAKill(t *testing.T) {
	for _, args := range [][]string{agentArgs("run", "--top-k", "1", "--rubrics", "verify"), agentArgs("branch", "--top-k", "1")} {
		var seen, stopAt atomic.Int64
		halfway := make(chan struct{})
		j := newSearchJob(t, serve(t, &mock.Server{Script: follower, Latency: func(*mock.Request) time.Duration {
			if seen.Add(1) == stopAt.Load() {
				close(halfway)
			}
			return 5 * time.Millisecond
		}}))
		want, _ := j.run(0, append(args, "--store", "whole")...)
		calls := seen.Swap(0)
		stopAt.Store(calls / 2)
		cmd := j.command(append(args, "-o", "out.jsonl")...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		<-halfway
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if _, err := os.Stat(filepath.Join(j.dir, "out.jsonl")); err == nil {
			t.Errorf("%s left part of its output", args[1])
		}
		if got, _ := j.run(0, args...); got != want || seen.Load() > calls+8 {
			t.Errorf("%s: %d requests for %d calls, 8 at a time; the same output: %v", args[1], seen.Load(), calls, got == want)
		}
	}
}

func TestAgentUsage(t *testing.T) {
	j := newSearchJob(t, serve(t, new(mock.Server)))
	for want, args := range map[string][]string{
		"--turns 0: want":            agentArgs("run", "--turns", "0"),
		"--verifier needs":           agentArgs("run", "--rubrics", "inject", "--verifier", "judge"),
		"--generator: there is no":   agentArgs("run", "--rubrics", "inject", "--generator", "absent"),
		"overwrite the input":        agentArgs("run", "-o", "corpus.jsonl"),
		"judge is listed twice":      agentArgs("branch", "--panel", "judge,judge"),
		"--holdout NaN: want 0 to 1": agentArgs("branch", "--holdout", "NaN"),
		"give --search":              {"agent", "branch", "questions.jsonl"},
	} {
		_, stderr := j.run(2, args...)
		wantInOutput(t, stderr, want)
	}
}

func TestAgentOnARealModel(t *testing.T) {
	j := newSearchJob(t, strings.Replace(llamacpptest.Keys(t), "{", "{tools: text, ", 1))
	j.write("questions.jsonl", `{"question": "Who built Orrin Mill?"}`)
	groups, _ := j.run(0, agentArgs("run", "--once", "--top-k", "1", "--turns", "1", "--max-tokens", "1024")...)
	wantInOutput(t, groups, `"id":"site0"`, `"ending":"answered`)
}
