package eval

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
)

type object = map[string]any

const givenRM = "rewards: {rm: {type: given}}"

// rated returns responses that carry these values of the reward rm. NaN is missing.
func rated(values ...float64) (responses []any) {
	for i, x := range values {
		rewards := object{}
		if !math.IsNaN(x) {
			rewards["rm"] = x
		}
		responses = append(responses, object{"text": fmt.Sprint(x, " #", i), "rewards": rewards})
	}
	return responses
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, rows ...object) *Set {
	t.Helper()
	var lines strings.Builder
	for _, row := range rows {
		if err := json.NewEncoder(&lines).Encode(row); err != nil {
			t.Fatal(err)
		}
	}
	set, err := Load([]string{write(t, "rows.jsonl", lines.String())}, LoadOptions{})
	if err != nil || set.Rejected != nil {
		t.Fatal(err, set)
	}
	return set
}

func newJudge(t *testing.T, recipe string, opts Options) *Judge {
	t.Helper()
	e, err := engine.New("test", []byte(recipe), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return NewJudge(e, opts)
}

func run(t *testing.T, set *Set, recipe string) *Run {
	t.Helper()
	r, err := newJudge(t, recipe, Options{}).Run(t.Context(), set)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func measure(t *testing.T, set *Set, recipe string) *Report {
	t.Helper()
	r, err := Measure(set, run(t, set, recipe), MeasureOptions{Threshold: 0.5, Misses: 3})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(r); err != nil {
		t.Fatal(err)
	}
	return r
}

// scripted returns the start of a recipe, up to its pairwise reward's last key,
// whose judge gives response A a margin from −2 to 2, or fails for NaN. It
// proves the mechanism, and says nothing of any real judge.
func scripted(t *testing.T, margin func(a, b string) float64) (string, *mock.Server) {
	t.Helper()
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		data := judgetest.Data(r)
		x := margin(data["response A"], data["response B"])
		if math.IsNaN(x) {
			return mock.Reply{Content: "I would rather not say."}
		}
		return mock.Reply{JSON: object{"principles": "p", "critique": "c", "score_a": fmt.Sprint(5 + x), "score_b": fmt.Sprint(5 - x)}}
	}}
	listening := httptest.NewServer(server)
	t.Cleanup(listening.Close)
	return fmt.Sprintf("models: {judge: {url: %q, model: m, max_failure_rate: 1, max_text: 100000}}\nrewards:\n  quality:\n    type: pairwise\n    style: critique\n", listening.URL+"/v1"), server
}

// byNumber is a perfect judge of the responses that [rated] makes.
func byNumber(a, b string) float64 {
	x, _ := assay.Number(strings.Fields(a)[0])
	y, _ := assay.Number(strings.Fields(b)[0])
	return float64(sign(x - y))
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-5) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func figure(r *Report, name string) float64 {
	for _, f := range r.Figures {
		if f.Name == name {
			return f.Value
		}
	}
	return math.NaN()
}
