package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

// pairsModel plays every role. As judge it prefers the response that cites a
// source if its skill says so, and otherwise does what unaided says.
func pairsModel(unaided func(prompt string, cited string) string) *mock.Server {
	const rule = "Prefer the response that names its source."
	type object = map[string]any
	return &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		prompt := r.Prompt()
		edit := object{"file": "SKILL.md", "op": "append_to_section", "section": "", "target": "", "content": rule}
		switch {
		case slices.Contains(r.Tools(), "final_answer"):
			verdict := "B"
			if strings.Index(prompt, "CITED") < strings.Index(prompt, "BARE") {
				verdict = "A"
			}
			if !strings.Contains(prompt, rule) {
				verdict = unaided(prompt, verdict)
			}
			return r.Call("final_answer", object{"reason": "It reads well.", "verdict": verdict, "confidence": "high"})
		case slices.Contains(r.Tools(), "report"):
			return r.Call("report", object{"finding": "It went by style.", "lessons": []any{object{"title": "Sources", "when": "always", "content": rule}}})
		case strings.Contains(prompt, `"from"`):
			edit["from"] = []int{1}
		}
		return mock.Reply{JSON: object{"reasoning": "As advised.", "edits": []any{edit}}}
	}}
}

func alwaysWrong(_, cited string) string { return map[string]string{"A": "B", "B": "A"}[cited] }

// pairsJob has 32 pairs, in which the cited response is the chosen one unless the pair is flipped.
func pairsJob(t *testing.T, server *mock.Server, flipped func(question string) bool) job {
	t.Helper()
	j := newJob(t, serve(t, server), "{judge: {type: skill, mode: pairwise, preload: true, run_code: false}}")
	var rows strings.Builder
	for i := range 32 {
		question, chosen, rejected := fmt.Sprintf("question-%d?", i), "CITED", "BARE"
		if flipped != nil && flipped(question) {
			chosen, rejected = rejected, chosen
		}
		fmt.Fprintf(&rows, `{"id": "p%d", "prompt": %q, "chosen": %q, "rejected": %q}`+"\n", i, question, chosen, rejected)
	}
	j.write("pairs.jsonl", rows.String())
	if err := os.Mkdir(filepath.Join(j.dir, "critic"), 0o777); err != nil {
		t.Fatal(err)
	}
	j.write("critic/SKILL.md", "---\nname: critic\ndescription: Judges answers.\n---\n\n# Judging\n\nRead both.\n")
	return j
}

func distilPairs(j job, code int, out string) string {
	stdout, _ := j.run(code, "skill", "distill", "critic", "--pairs", "pairs.jsonl", "-r", "recipe.yaml", "--candidates", "1", "-o", out)
	return stdout
}

func TestPairsTeachAJudge(t *testing.T) {
	server := pairsModel(alwaysWrong)
	j := pairsJob(t, server, nil)
	stdout := distilPairs(j, 0, "out")
	for _, want := range []string{`16 to learn from, 8 to select on, 8 to test on`, `16 proved`, `before +0\.0%`, `after +100\.0%`, `The new skill is better`} {
		if !regexp.MustCompile(want).MatchString(stdout) {
			t.Errorf("no %s in\n%s", want, stdout)
		}
	}
	j.run(0, "skill", "check", "out/critic")

	learnt, bodies := map[string]bool{}, []string{}
	for _, r := range server.Requests() {
		bodies = append(bodies, string(r.Body))
		switch prompt := r.Prompt(); {
		case slices.Contains(r.Tools(), "report"):
			learnt[regexp.MustCompile(`question-\d+\?`).FindString(prompt)] = true
			if !strings.Contains(prompt, "The labels prefer response") || strings.Count(prompt, "calls final_answer") != 2 {
				t.Fatalf("an analyst lacks the label, or the trace of each order:\n%s", prompt)
			}
		case strings.Contains(prompt, "The labels prefer"):
			t.Fatalf("a label reached a model that is no analyst:\n%s", prompt)
		}
	}
	if len(learnt) != 16 {
		t.Errorf("analysts saw %d prompts, want 16", len(learnt))
	}

	if again := distilPairs(j, 0, "again"); len(server.Requests()) != len(bodies) || strings.Replace(again, "again", "out", 1) != stdout {
		t.Errorf("a second run made %d calls, and printed\n%s", len(server.Requests())-len(bodies), again)
	}

	// With the labels of the other two parts flipped, every request is the same, and the result is worse.
	other := pairsModel(alwaysWrong)
	stdout = distilPairs(pairsJob(t, other, func(question string) bool { return !learnt[question] }), 4, "out")
	var flipped []string
	for _, r := range other.Requests() {
		flipped = append(flipped, string(r.Body))
	}
	if !slices.Equal(slices.Compact(slices.Sorted(slices.Values(bodies))), slices.Compact(slices.Sorted(slices.Values(flipped)))) {
		t.Error("held-out labels changed a request")
	}
	if strings.Count(stdout, "WORSE") != 2 {
		t.Errorf("a worse skill is reported as\n%s", stdout)
	}
}

func TestPairsNeedALessonThatWorks(t *testing.T) {
	// The labels prefer the bare response, so the analysts' lesson cannot mend a judge that always says A.
	j := pairsJob(t, pairsModel(func(_, _ string) string { return "A" }), func(string) bool { return true })
	if stdout := distilPairs(j, 0, "out"); !strings.Contains(stdout, "16 unproved") || !strings.Contains(stdout, "unchanged") {
		t.Errorf("printed\n%s", stdout)
	}
}

func TestPairsInOtherModes(t *testing.T) {
	for mode, want := range map[string][]string{
		"listwise":  {"afresh, with response 1 as ", "Response 2 was shown as "},
		"pointwise": {"shown response 1 alone", "shown response 2 alone"},
	} {
		server := pairsModel(alwaysWrong)
		script := server.Script
		server.Script = func(r *mock.Request) mock.Reply {
			if mode != "pointwise" || !slices.Contains(r.Tools(), "final_answer") {
				return script(r)
			}
			score := 1
			if strings.Contains(r.Prompt(), "CITED") && strings.Contains(r.Prompt(), "names its source") {
				score = 4
			}
			return r.Call("final_answer", map[string]any{"reason": "It reads well.", "score": score, "confidence": "high"})
		}
		j := pairsJob(t, server, nil)
		j.write("recipe.yaml", `{models: {judge: {url: "${JUDGE_URL}", model: m, api_key_env: JUDGE_KEY}}, rewards: {judge: {type: skill, preload: true, run_code: false, mode: `+mode+`}}}`)
		if stdout := distilPairs(j, 0, "out"); !strings.Contains(stdout, "The new skill is better") {
			t.Errorf("%s printed\n%s", mode, stdout)
		}
		requests := server.Requests()
		brief := requests[slices.IndexFunc(requests, func(r *mock.Request) bool { return slices.Contains(r.Tools(), "report") })].Prompt()
		if !strings.Contains(brief, want[0]) || !strings.Contains(brief, want[1]) {
			t.Errorf("%s: an analyst was shown\n%s", mode, brief)
		}
	}
}

func TestPairsTakeNoFailureForAMiss(t *testing.T) {
	server := pairsModel(alwaysWrong)
	script := server.Script
	server.Script = func(r *mock.Request) mock.Reply {
		if regexp.MustCompile(`question-\d*[05]\?`).MatchString(r.Prompt()) {
			if slices.Contains(r.Tools(), "report") {
				t.Error("an analyst was given a case that had no verdict")
			}
			return mock.Reply{Fault: mock.Refusal}
		}
		return script(r)
	}
	if stdout := distilPairs(pairsJob(t, server, nil), 3, "out"); !strings.Contains(stdout, "Missing") {
		t.Errorf("printed\n%s", stdout)
	}
}

func TestPairsRefusals(t *testing.T) {
	j := pairsJob(t, pairsModel(alwaysWrong), nil)
	j.write("two.jsonl", `{"prompt": "a", "chosen": "x", "rejected": "y"}`+"\n"+`{"prompt": "b", "chosen": "x", "rejected": "y"}`)
	for flags, want := range map[string]string{
		"--pairs pairs.jsonl -r math":                             "one reward of type skill",
		"--pairs two.jsonl -r recipe.yaml":                        "2 distinct prompts",
		"--pairs absent.jsonl -r recipe.yaml":                     "absent.jsonl",
		"--pairs pairs.jsonl":                                     "--recipe",
		"--pairs pairs.jsonl -r recipe.yaml --traces pairs.jsonl": "leave out",
	} {
		t.Setenv("OPENAI_BASE_URL", os.Getenv("JUDGE_URL"))
		t.Setenv("OPENAI_MODEL", "m")
		if _, stderr := j.run(2, strings.Fields("skill distill critic -o out "+flags)...); !strings.Contains(stderr, want) {
			t.Errorf("%s: %s", flags, stderr)
		}
	}
}
