package pairwise

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward/rewardtest"
)

type object = map[string]any

// lost is a reply that fails for good, with no wait for a retry.
var lost = mock.Reply{Fault: mock.Refusal}

// graded returns an analysis in which every criterion has the margin.
func graded(margin int) mock.Reply {
	c := object{"principle": "other", "criterion": "Is it larger?", "tier": "core", "reason": "By the number.", "verdict": grades[2-margin]}
	return mock.Reply{JSON: object{"intent": "A large number.", "differences": "Their size.", "criteria": []any{c, c, c}}}
}

func critiqued(a, b float64) mock.Reply {
	return mock.Reply{JSON: object{"principles": "Size.", "critique": "By the number.", "score_a": a, "score_b": b}}
}

// serve plays a judge of responses that are numbers.
func serve(judge func(a, b int) mock.Reply) *mock.Server {
	return &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		data := judgetest.Data(r)
		a, _ := strconv.Atoi(data["response A"])
		b, _ := strconv.Atoi(data["response B"])
		return judge(a, b)
	}}
}

func perfect(a, b int) mock.Reply { return graded(max(-2, min(a-b, 2))) }

func group(texts ...string) *assay.Group {
	g := &assay.Group{ID: "q", Prompt: []assay.Message{{Role: "user", Content: "Name a large number."}}}
	for _, text := range texts {
		g.Rollouts = append(g.Rollouts, assay.Rollout{Text: text})
	}
	return g
}

// numbers returns a group whose responses are 0 to n−1.
func numbers(n int) *assay.Group {
	var texts []string
	for i := range n {
		texts = append(texts, strconv.Itoa(i))
	}
	return group(texts...)
}

// anchoredAt gives a group an id under which the draw falls on a rollout.
func anchoredAt(t *testing.T, g *assay.Group, rollout int) *assay.Group {
	t.Helper()
	for env := judgetest.Env(t, nil); env.Rand(g, "anchor").IntN(len(g.Rollouts)) != rollout; {
		g.ID += "'"
	}
	return g
}

func score(t *testing.T, yaml string, server *mock.Server, g *assay.Group) []assay.Score {
	t.Helper()
	return rewardtest.Group(t, judgetest.New(t, new(Settings), yaml, server), g)
}

var missing = math.NaN()

func values(scores []assay.Score) []float64 {
	xs := slices.Repeat([]float64{missing}, len(scores))
	for i, s := range scores {
		if s.Value != nil {
			xs[i] = *s.Value
		}
	}
	return xs
}

func near(x, y float64) bool { return math.Abs(x-y) < 1e-9 || math.IsNaN(x) && math.IsNaN(y) }

func expect(t *testing.T, scores []assay.Score, want ...float64) {
	t.Helper()
	if got := values(scores); !slices.EqualFunc(got, want, near) {
		t.Errorf("scores %v, want %v", got, want)
	}
}
