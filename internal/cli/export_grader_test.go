package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/export/grader"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
)

func graderRows[Row any](j job, name string) (rows []Row) {
	j.Helper()
	text, err := os.ReadFile(filepath.Join(j.dir, name))
	if err != nil {
		j.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var row Row
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			j.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestExportTargets(t *testing.T) {
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		switch {
		case r.Schema != nil:
			return mock.Reply{JSON: map[string]string{"explanation": "It answers."}}
		case judgetest.Data(r)["response"] == "puzzling":
			return mock.Reply{Content: "Well", Logprobs: map[string]float64{"Well": 0}}
		}
		return mock.Reply{Content: "3", Logprobs: map[string]float64{"0": -6, "1": -4, "2": -1.6, "3": -0.7, "4": -1.9}}
	}}
	j := newJob(t, serve(t, server), "{g: {type: grade, explain: true, guideline: Be strict.}}")
	j.write("graded.jsonl", `{"id": "q", "prompt": "why", "responses": ["one", "two", ""], "expected": [3, null, 0]}`)
	args := []string{"export", "targets", "graded.jsonl", "-r", "recipe.yaml", "-o", "t.jsonl"}
	if _, summary := j.run(0, args...); !strings.Contains(summary, "2 rows; the teacher agrees with 1 of 1") {
		t.Error(summary)
	}
	rows := graderRows[grader.Target](j, "t.jsonl")
	if rows[0].Gold != "3" || rows[1].Gold != "" || rows[1].ID != "q/2" || rows[0].Completion[0].Content != "3\nIt answers." {
		t.Errorf("%+v", rows)
	}
	for k, want := range []float64{0.003, 0.021, 0.232, 0.572, 0.172} {
		if got := rows[0].Probabilities[k]; math.Abs(got-want) > 0.001 {
			t.Errorf("label %d has probability %v, want %v", k, got, want)
		}
	}

	// The rows hold what the reward itself sends, so neither a second run nor the reward makes a call.
	j.run(0, args...)
	j.run(0, "score", "graded.jsonl", "-r", "recipe.yaml", "--map", "reference=")
	var prompt []string
	for _, turn := range rows[0].Prompt {
		prompt = append(prompt, turn.Content)
	}
	sent := false
	for _, r := range server.Requests() {
		sent = sent || reflect.DeepEqual(r.Messages, prompt)
	}
	if n := len(server.Requests()); n != 4 || !sent {
		t.Errorf("%d calls, want 4; the row's prompt was among them: %v", n, sent)
	}

	j.write("graded.jsonl", `{"prompt": "why", "responses": ["one", "puzzling"]}`)
	if j.run(3, args...); len(graderRows[grader.Target](j, "t.jsonl")) != 1 {
		t.Error("a failure became a target")
	}
	for expected, want := range map[string]bool{"[true, false]": true, "[1, 2]": false} {
		j.write("graded.jsonl", `{"prompt": "why", "responses": ["one", "two"], "expected": `+expected+`}`)
		if _, summary := j.run(0, args...); strings.Contains(summary, "every gold grade is 0 or 1") != want {
			t.Errorf("%s: %s", expected, summary)
		}
	}
	j.write("graded.jsonl", `{"prompt": "why", "responses": ["one"], "expected": [5]}`)
	j.run(2, args...)
}

func TestExportTargetsNeedsProbabilities(t *testing.T) {
	server := &mock.Server{Quirks: []mock.Quirk{mock.NoLogprobs}, Script: func(*mock.Request) mock.Reply { return mock.Reply{Content: "3"} }}
	j := newJob(t, serve(t, server), "{g: {type: grade}}")
	j.write("graded.jsonl", `{"prompt": "why", "responses": ["one"]}`)
	if _, stderr := j.run(1, "export", "targets", "graded.jsonl", "-r", "recipe.yaml", "-o", "t.jsonl"); !strings.Contains(stderr, "logprobs") {
		t.Error(stderr)
	}
}

func TestExportCurriculum(t *testing.T) {
	// Each response says how many times in 8 the judge is to be right about it.
	var mu sync.Mutex
	asked := map[string]int{}
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		mu.Lock()
		defer mu.Unlock()
		response := judgetest.Data(r)["response"]
		right, err := strconv.Atoi(response)
		turn := asked[response] % 8
		asked[response]++
		switch {
		case err != nil:
			return mock.Reply{Status: 400, Content: `{"error": {"message": "no"}}`}
		case turn < right:
			return mock.Reply{Content: "3\ntopic: \\boxed{yes}\n3"}
		case turn%2 == 0:
			return mock.Reply{Content: "3"} // the right label, but no trace
		}
		return mock.Reply{Content: "1\ntopic: \\boxed{no}\n1"}
	}}
	j := newJob(t, serve(t, server), "{g: {type: grade}}")
	var data strings.Builder
	for _, right := range []int{0, 3, 6, 8} {
		fmt.Fprintf(&data, `{"id": "c%d", "prompt": "q", "responses": [{"text": "%[1]d", "expected": 3, "checkpoints": {"topic": "no"}}]}`+"\n", right)
	}
	j.write("graded.jsonl", data.String())
	args := []string{"export", "curriculum", "graded.jsonl", "-r", "recipe.yaml", "--checkpoints", "topic", "--size", "9", "-o", "out", "--json"}
	first, _ := j.run(0, args...)
	for _, want := range []string{`"items":{"easy":1,"medium":1,"review":1,"solved":1}`, `"drawn":{"easy":6,"medium":3}`, "no item is hard", "are repeated"} {
		if !strings.Contains(first, want) {
			t.Errorf("%s lacks %s", first, want)
		}
	}
	traces, doubts := graderRows[export.SFT](j, "out/stage1-sft.jsonl"), graderRows[grader.Doubt](j, "out/stage1-review.jsonl")
	if len(traces) != 3 || traces[2].ID != "c8/1" || len(doubts) != 1 || doubts[0].ID != "c0/1" {
		t.Fatalf("traces %+v, doubts %+v", traces, doubts)
	}

	// A stage's reference is one that the training reward reads, gold checkpoints and all.
	task := graderRows[export.Task](j, "out/stage1.jsonl")[0]
	row, _ := json.Marshal(map[string]any{"prompt": task.Prompt, "reference": task.Reference, "responses": traces[0].Completion})
	j.write("rollouts.jsonl", string(row))
	j.write("train.yaml", "rewards: {trace: {type: judge_answer_first, checkpoints: [topic]}}")
	if stdout, _ := j.run(0, "score", "rollouts.jsonl", "-r", "train.yaml"); !strings.Contains(stdout, `"reward":0.7`) {
		t.Error(stdout)
	}

	if again, _ := j.run(0, args...); again != first || len(server.Requests()) != 32 {
		t.Errorf("%d calls after running again, want 32; %s", len(server.Requests()), again)
	}
	if j.run(0, append(args, "--stage", "2")...); len(server.Requests()) != 64 {
		t.Errorf("%d calls after the next stage, want 64", len(server.Requests()))
	}
	j.write("graded.jsonl", data.String()+`{"prompt": "q", "responses": [{"text": "fails", "expected": 3}]}`)
	if j.run(3, args...); len(graderRows[grader.Doubt](j, "out/stage1-review.jsonl")) != 1 {
		t.Error("a failure counted as a wrong grade")
	}
	j.run(2, append(args, "--stage", "4")...)
	j.run(2, append(args, "--checkpoints", "Topic")...)
}
