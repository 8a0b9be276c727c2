package cli

import (
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

// The figures are those in the example's README. The mock's scores are arbitrary, so none is pinned.
func TestJudgeExample(t *testing.T) {
	example, err := filepath.Abs("../../examples/judge")
	if err != nil {
		t.Fatal(err)
	}
	server := new(mock.Server)
	listening := httptest.NewServer(server)
	defer listening.Close()
	t.Setenv("JUDGE_URL", listening.URL+"/v1")

	j := job{t, t.TempDir()}
	score := []string{"score", filepath.Join(example, "rollouts.jsonl"), "--recipe", filepath.Join(example, "recipe.yaml")}
	first, summary := j.run(0, score...)
	for _, want := range []string{`^Scored 16 rollouts in 4 groups`, `^  quality +1 +16 `, `^  brief +1 +16 `, `^  judge +56 `} {
		if !regexp.MustCompile("(?m)" + want).MatchString(summary) {
			t.Errorf("no %q in:\n%s", want, summary)
		}
	}
	paid := server.Stats().Requests
	if second, _ := j.run(0, score...); second != first || server.Stats().Requests != paid {
		t.Errorf("%d more requests; the same bytes: %v", server.Stats().Requests-paid, second == first)
	}
}
