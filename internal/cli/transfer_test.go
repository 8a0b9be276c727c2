package cli

import (
	"encoding/json"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
)

// transferExample serves the example's model, and returns the paths of its files by name.
func transferExample(t *testing.T, server *mock.Server) (job, func(string) string) {
	t.Helper()
	listening := httptest.NewServer(server)
	t.Cleanup(listening.Close)
	t.Setenv("JUDGE_URL", listening.URL+"/v1")
	j := job{t, t.TempDir()}
	if err := os.CopyFS(j.dir, os.DirFS("../../examples/rubric-transfer")); err != nil {
		t.Fatal(err)
	}
	return j, func(name string) string { return filepath.Join(j.dir, name) }
}

// The figures are those in the example's README.
func TestRubricTransferExample(t *testing.T) {
	j, path := transferExample(t, new(mock.Server))
	_, summary := j.run(0, "score", path("rollouts.jsonl"), "-r", path("recipe.yaml"))
	for _, want := range []string{"Scored 8 rollouts in 2 groups", "judge 12 ", "1 had no usable rubric and 1 named a response"} {
		if !strings.Contains(strings.Join(strings.Fields(summary), " "), want) {
			t.Errorf("no %q in:\n%s", want, summary)
		}
	}
}

func TestRubricTransferInEval(t *testing.T) {
	// The writer errs on one pair of six. The proxy is right with a rubric, and without one takes the first.
	j, path := transferExample(t, &mock.Server{Script: func(r *mock.Request) mock.Reply {
		data := judgetest.Data(r)
		first := false
		for _, start := range []string{"£75", "0.9,", "Echidna", "BONJOUR"} {
			first = first || strings.HasPrefix(data["response 1"], start)
		}
		answer := map[bool]string{true: "1", false: "2"}
		if strings.Contains(r.Prompt(), "justification") {
			return mock.Reply{JSON: map[string]any{
				"rubric": []any{map[string]any{"criterion": "Is right", "weight": "100%"}}, "justification": "j", "comparison": "c",
				"answer": answer[first != strings.Contains(r.Prompt(), "Ostrich")],
			}}
		}
		return mock.Reply{JSON: map[string]any{"reasoning": "r", "answer": answer[first || data["rubric"] == ""]}}
	}})
	measure := func(args ...string) (r eval.Report) {
		out, _ := j.run(0, append([]string{"eval", path("pairs.jsonl"), "--json"}, args...)...)
		if err := json.Unmarshal([]byte(out), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}

	verified, percents := measure("-r", path("verified.yaml")), map[string]int{}
	for _, f := range verified.Figures {
		percents[f.Name] = int(100 * f.Value)
	}
	want := map[string]int{
		"right in both orders": 83, "category mean": 83, "prompts wholly right": 75,
		"proxy agrees": 83, "right if it agrees": 100, "right if it differs": 0,
	}
	if verified.Right != 5 || verified.ReferenceAssisted || !maps.Equal(percents, want) {
		t.Errorf("%d right, with %v", verified.Right, percents)
	}
	if r := measure("-r", path("transfer.yaml"), "--against", path("no-rubric.yaml")); r.Right != 6 || r.Comparison.Against.Ties != 6 {
		t.Errorf("%d right with rubrics, and %d ties without", r.Right, r.Comparison.Against.Ties)
	}
}
