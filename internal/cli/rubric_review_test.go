package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
)

// reviewModel plays every role. As a grader it undervalues CITED and TERSE answers
// until a rule names them, and a rule that says "always" ruins it on other answers.
func reviewModel() *mock.Server {
	type object = map[string]any
	return &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		prompt, data := r.Prompt(), judgetest.Data(r)
		switch response := data["response"]; {
		case data["causes"] != "":
			groups := map[bool][]int{}
			for i, line := range strings.Split(strings.TrimSpace(data["causes"]), "\n") {
				groups[strings.Contains(line, "CITED")] = append(groups[strings.Contains(line, "CITED")], i+1)
			}
			return mock.Reply{JSON: object{"groups": []any{object{"cause": "Brevity", "mistakes": groups[false]}, object{"cause": "Sources", "mistakes": groups[true]}}}}
		case data["cause"] != "":
			text := map[string]string{"Sources": "Reward sources.", "Brevity": "Reward brevity, always."}[data["cause"]]
			return mock.Reply{JSON: object{"edits": []any{object{"reason": "It is lacking.", "op": "add", "id": data["cause"], "text": text}}}}
		case data["rules"] != "":
			return mock.Reply{JSON: object{"analysis": "They differ.", "cause": "It undervalued " + response}}
		case strings.Contains(prompt, "Refuse."):
			return mock.Reply{Fault: mock.Refusal}
		case strings.HasPrefix(response, "CITED") && !strings.Contains(prompt, "Reward sources"),
			strings.HasPrefix(response, "TERSE") && !strings.Contains(prompt, "Reward brevity"),
			strings.HasPrefix(response, "OTHER") && strings.Contains(prompt, "brevity, always"):
			return mock.Reply{Content: "1"}
		}
		return mock.Reply{Content: "3"}
	}}
}

func TestRubricReview(t *testing.T) {
	server := reviewModel()
	j := newJob(t, serve(t, server), `{judge: {type: grade, guideline: "Grade how well it helps."}}`)
	for file, responses := range map[string]string{"domain.jsonl": "CITED TERSE CITED PLAIN CITED TERSE", "general.jsonl": "OTHER PLAIN"} {
		var rows strings.Builder
		for i, response := range strings.Fields(responses) {
			fmt.Fprintf(&rows, `{"id": "%c%d", "prompt": "%s %[2]d?", "responses": ["%[4]s %[2]d"], "expected": [3]}`+"\n", file[0], i, file, response)
		}
		j.write(file, rows.String())
	}
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(j.dir, "out", name))
		return string(text)
	}
	expect := func(code int, command string, wants ...string) {
		t.Helper()
		stdout, stderr := j.run(code, strings.Fields("rubric review "+command)...)
		for _, want := range wants {
			if !regexp.MustCompile(want).MatchString(stdout + stderr) {
				t.Errorf("%s: no %s in\n%s%s", command, want, stdout, stderr)
			}
		}
	}
	const propose, check = "domain.jsonl -r recipe.yaml -o out", "check domain.jsonl --regression general.jsonl -r recipe.yaml -o out"

	j.write("odd.jsonl", `{"prompt": "q", "responses": ["a"], "expected": [9]}`)
	expect(2, "odd.jsonl -r recipe.yaml -o out", `odd.jsonl: .*not among the judge's`)
	expect(0, propose, `missed 5 of 6 cases`, `3 +1 +Sources\n +2 +1 +Brevity`, `Finding the cause of each miss \(5\)`)
	proposed, calls := read("decisions.txt"), len(server.Requests())
	if expect(0, propose); read("decisions.txt") != proposed || len(server.Requests()) != calls {
		t.Error("a second run made calls, or proposed something else")
	}
	decide := func(sources, brevity string) {
		const blank = "decision:\nrewrite:"
		j.write("out/decisions.txt", strings.Replace(strings.Replace(proposed, blank, "decision: "+sources, 1), blank, "decision: "+brevity, 1))
	}
	expect(2, check, `decisions.txt: line \d+: this edit has no decision`)

	decide("accept", "accept")
	expect(2, propose, `has been edited`)
	expect(2, strings.Replace(check, "general", "./domain", 1), `the domain's data too`)
	j.write("mixed.jsonl", `{"prompt": "new", "responses": ["a"], "expected": [3]}
{"prompt": [{"role": "user", "content": "domain.jsonl 1?"}], "responses": ["b"], "expected": [3]}`)
	expect(2, strings.Replace(check, "general", "mixed", 1), `the prompt of 1 row, first\s+at\s+mixed.jsonl:2`)
	if expect(4, check, `the regression set fell`, `newly wrong +1 case: g0`); read("rubric.txt") != read("start.txt") {
		t.Errorf("harmful edits were kept:\n%s", read("rubric.txt"))
	}
	decide("rewrite\nrewrite: Be fair.", "reject")
	expect(4, check, `the domain did not rise`)
	decide("reject", "reject")
	expect(0, check, `no edit to check`)

	decide("accept", "rewrite\nrewrite: Reward brevity where it loses nothing.")
	expect(4, "replay out", `check them again`)
	expect(0, check, `16\.7% before, 100\.0% after`, `Kept`)
	kept := read("rubric.txt")
	if kept != "rule-1: Grade how well it helps.\nsources: Reward sources.\nbrevity: Reward brevity where it loses nothing.\n" {
		t.Errorf("kept\n%s", kept)
	}
	calls = len(server.Requests())
	expect(0, check+" --json", `"verdict":"kept"`)
	hash := regexp.MustCompile(`"hash":"(\w{12})"`).FindStringSubmatch(read("check.json"))[1]
	if expect(0, "replay out", `^`+kept, hash); len(server.Requests()) != calls {
		t.Error("checking again or replaying made calls")
	}
	for _, r := range server.Requests() {
		if judgetest.Data(r)["rules"] != "" && strings.Contains(r.Prompt(), "general.jsonl") {
			t.Error("the regression set reached the proposer")
		}
	}

	decide("accept", "rewrite\nrewrite: Refuse.")
	expect(3, check, `Not kept yet`)
}

func TestRubricReviewOfPairs(t *testing.T) {
	// This server only follows schemas, so the edits are nonsense and may not fit.
	j := newJob(t, serve(t, new(mock.Server)), "{judge: {type: pairwise}}")
	var rows strings.Builder
	for i := range 12 {
		fmt.Fprintf(&rows, `{"id": "p%d", "prompt": "question %[1]d", "chosen": "one", "rejected": "two"}`+"\n", i)
	}
	j.write("pairs.jsonl", rows.String())
	cmd := j.command("rubric", "review", "pairs.jsonl", "-r", "recipe.yaml", "-o", "out")
	out, _ := cmd.CombinedOutput()
	file, _ := os.ReadFile(filepath.Join(j.dir, "out", "decisions.txt"))
	if code := cmd.ProcessState.ExitCode(); code != 0 && code != 3 || !strings.Contains(string(file), "# Cause 1, in ") {
		t.Fatalf("exit %d:\n%s\n%s", code, out, file)
	}
	j.write("out/decisions.txt", strings.ReplaceAll(string(file), "\ndecision:", "\ndecision: reject")+"edit: add mine\ntext: Prefer one.\ndecision: accept\n")
	if stdout, _ := j.run(0, "rubric", "review", "replay", "out"); !strings.HasSuffix(stdout, "\nmine: Prefer one.\n") {
		t.Errorf("replayed\n%s", stdout)
	}
}
