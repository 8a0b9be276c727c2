package pointwise

import (
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func TestRubricShaping(t *testing.T) {
	// A response is its own grades.
	const criteria = "criteria: [{text: a, weight: 10}, {text: b, weight: 6}, {text: c, weight: 2}, {text: d, weight: 2}, {text: e, weight: -1, veto: true}]"
	responses := map[float64]string{
		0: "yes yes yes yes major", 0.05: "no no partly no none", 0.5: "yes no no no none", 0.55: "yes no partly no none",
		0.6: "yes no yes no none", 0.7: "yes no yes yes none", 0.8: "yes yes no no none", -1: "lost",
	}
	server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
		if grades := judgetest.Data(r)["response"]; grades != "lost" {
			return graded(strings.Fields(grades)...)
		}
		return mock.Reply{Fault: mock.Refusal}
	}}
	for _, c := range []struct {
		name, keys string
		row        object
		in, want   []float64
		cause      string // of the scores that are -1 in want
	}{
		{"off by default", "votes: 1", object{"baseline": "n/a"}, []float64{0.5, 0.55}, []float64{0.5, 0.55}, ""},
		{"the worked example", "stretch: 2", object{"baseline": 0.6}, []float64{0.8, 0.5}, []float64{1, 0.5}, ""},
		{"a named column, as text", "stretch: 2, baseline_field: ref", object{"ref": "0.6", "baseline": 0}, []float64{0.8}, []float64{1}, ""},
		{"the group's mean", "stretch: 2", nil, []float64{0.8, 0.6}, []float64{0.9, 0.6}, ""},
		{"buckets do not chain", "dead_zone: 0.1", nil, []float64{0.6, 0.5, 0.55}, []float64{0.6, 0.525, 0.525}, ""},
		{"exactly the width apart", "dead_zone: 0.1", nil, []float64{0.7, 0.6}, []float64{0.7, 0.6}, ""},
		{"buckets come first", "dead_zone: 0.1, stretch: 2", object{"baseline": 0.55}, []float64{0.55, 0.6}, []float64{0.6, 0.6}, ""},
		{"a veto is not lifted", "dead_zone: 0.1", nil, []float64{0, 0.05}, []float64{0, 0.05}, ""},
		{"nor under votes", "dead_zone: 0.1, votes: 2", nil, []float64{0, 0.05}, []float64{0, 0.05}, ""},
		{"a failure is no zero", "stretch: 2", nil, []float64{0.8, -1, 0.6}, []float64{0.9, -1, 0.6}, "model refused"},
		{"an absent column", "stretch: 2, baseline_field: ref", nil, []float64{0.8}, []float64{-1}, "no baseline"},
		{"a column of words", "stretch: 2", object{"baseline": "high"}, []float64{0.8}, []float64{-1}, "bad baseline"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := &assay.Group{Fields: c.row}
			for _, x := range c.in {
				g.Rollouts = append(g.Rollouts, assay.Rollout{Text: responses[x]})
			}
			for i, score := range rewardtest.Group(t, judgetest.New(t, new(Rubric), "{"+c.keys+", "+criteria+"}", server), g) {
				if c.want[i] >= 0 {
					near(t, score, c.want[i])
				} else if score.Cause() != c.cause {
					t.Errorf("got %+v, want it missing as %q", score, c.cause)
				}
			}
		})
	}
}
