package cli

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
)

const refinedRule = "Prefer the response that names its source."

// refineJob has 30 pairs, and a model that judges them rightly only under one rule, which it proposes.
func refineJob(t *testing.T, rewards string) (job, *mock.Server) {
	t.Helper()
	type object = map[string]any
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		data, taught := judgetest.Data(r), strings.Contains(r.Prompt(), refinedRule)
		switch {
		case data["rules"] != "":
			edit := object{"reason": "It went by style.", "op": "add", "id": "source", "text": refinedRule}
			return mock.Reply{JSON: object{"diagnosis": "Style.", "candidates": []object{{"edits": []object{edit}}}}}
		case data["response A"] != "":
			verdict := map[bool]string{true: "A clearly", false: "B clearly"}[(data["response A"] == "CITED") == taught]
			c := object{"principle": "other", "criterion": "c", "tier": "core", "reason": "r", "verdict": verdict}
			return mock.Reply{JSON: object{"intent": "i", "differences": "d", "criteria": []object{c, c, c}}}
		case r.Schema == nil:
			label := map[bool]string{true: "4", false: "0"}[(data["response"] == "CITED") == taught]
			return mock.Reply{Content: label, Logprobs: map[string]float64{label: 0}}
		}
		return mock.Reply{}
	}}
	j := newJob(t, serve(t, server), rewards)
	var rows strings.Builder
	for i := range 30 {
		fmt.Fprintf(&rows, `{"prompt": "question %d", "chosen": "CITED", "rejected": "BARE"}`+"\n", i)
	}
	j.write("pairs.jsonl", rows.String())
	return j, server
}

func TestRefineWritesARubricThatItsJudgeLoads(t *testing.T) {
	for kind, key := range map[string]func(rubric string) string{
		"pairwise": func(string) string { return "rubric: out/rubric.txt" },
		"grade":    func(rubric string) string { return fmt.Sprintf("guideline: %q", rubric) },
	} {
		j, server := refineJob(t, "{q: {type: "+kind+"}}")
		args := strings.Fields("rubric refine pairs.jsonl -r recipe.yaml -o out")
		stdout, stderr := j.run(0, args...)
		for _, want := range []string{`12 feedback, 9 selection, 9 test`, `\+ source: Prefer`, `before +0\.0%`, `after +100\.0%`, `Improved`, `Round 1: trying versions`} {
			if !regexp.MustCompile(want).MatchString(stdout + stderr) {
				t.Errorf("%s: no %s in\n%s%s", kind, want, stdout, stderr)
			}
		}
		calls := len(server.Requests())
		if again, _ := j.run(0, args...); again != stdout || len(server.Requests()) != calls {
			t.Errorf("%s: a second run made %d calls, and printed\n%s", kind, len(server.Requests())-calls, again)
		}

		refined, _ := os.ReadFile(filepath.Join(j.dir, "out", "rubric.txt"))
		j.write("new.yaml", fmt.Sprintf("models: {judge: {url: \"${JUDGE_URL}\", model: m, api_key_env: JUDGE_KEY}}\nrewards: {q: {type: %s, %s}}", kind, key(string(refined))))
		if stdout, _ := j.run(0, "eval", "pairs.jsonl", "-r", "new.yaml"); !strings.Contains(stdout, "Accuracy 100.0%") {
			t.Errorf("%s: the rubric\n%sgives\n%s", kind, refined, stdout)
		}
		if kind == "pairwise" {
			if _, stderr := j.run(2, strings.Fields("rubric refine pairs.jsonl -r new.yaml -o out")...); !strings.Contains(stderr, "would overwrite") {
				t.Errorf("refining a rubric onto itself gave\n%s", stderr)
			}
		}
	}
}

func TestRefineFindsNoGainAtRandom(t *testing.T) {
	j, _ := refineJob(t, "{}")
	random := httptest.NewServer(new(mock.Server))
	defer random.Close()
	t.Setenv("OPENAI_BASE_URL", random.URL)
	t.Setenv("OPENAI_MODEL", "m")
	stdout, _ := j.run(0, strings.Fields("rubric refine pairs.jsonl --recipe pairwise --rounds 2 -o out --json")...)
	var r struct{ Improved *bool }
	if err := json.Unmarshal([]byte(stdout), &r); err != nil || r.Improved == nil || *r.Improved {
		t.Errorf("printed %s", stdout)
	}
}

func TestRefineRefusesBadUsage(t *testing.T) {
	j, server := refineJob(t, "{q: {type: pairwise}}")
	j.write("few.jsonl", `{"prompt": "q", "chosen": "a", "rejected": "b"}`)
	for args, want := range map[string]string{
		"pairs.jsonl -r math -o out":                   "type pairwise or grade",
		"few.jsonl -r recipe.yaml -o out":              "too few to split",
		"absent.jsonl -r recipe.yaml -o out":           "absent.jsonl",
		"pairs.jsonl -r recipe.yaml -o out --budget 5": "give at least 49",
		"pairs.jsonl -r recipe.yaml -o few.jsonl":      "want a folder",
	} {
		if _, stderr := j.run(2, strings.Fields("rubric refine "+args)...); !strings.Contains(stderr, want) {
			t.Errorf("%s: no %q in %s", args, want, stderr)
		}
	}
	if n := len(server.Requests()); n > 0 {
		t.Errorf("%d calls were made", n)
	}
}
