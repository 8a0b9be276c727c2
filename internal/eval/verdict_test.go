package eval

import (
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
)

func TestVerdictUnderWeighting(t *testing.T) {
	rewards := []engine.Reward{{Name: "judge", Weight: 1, Groupwise: true}, {Name: "rm", Weight: 1}}
	frozen := &assay.Weighting{Rewards: map[string]assay.Weight{"judge": {Std: 0.5, Weight: 1}, "rm": {Mean: 500, Std: 100, Weight: 0.5}}}
	// The judge finds the first response worse by 1 in one order, and better by 0.5 in the other.
	orders := assay.Evidence{"comparisons": []any{assay.Evidence{"position": "A", "margin": -1.0}, assay.Evidence{"position": "B", "margin": 0.5}}}
	outcome := func(judge, rm float64) *assay.Outcome {
		return &assay.Outcome{Scores: map[string]assay.Score{"judge": {Value: &judge, Evidence: orders}, "rm": {Value: &rm}}}
	}
	for _, c := range []struct {
		why       string
		weighting *assay.Weighting
		a, b      float64
		want      [2]float64
	}{
		{"raw", nil, 510, 500, [2]float64{9, 10.5}},
		{"weight over std", frozen, 510, 500, [2]float64{-1.95, 1.05}},
		{"one clipped", frozen, 9000, 900, [2]float64{-1.5, 1.5}},
		{"both clipped", frozen, 9000, 2000, [2]float64{-2, 1}},
	} {
		v := readVerdict(rewards, c.weighting, outcome(-0.125, c.a), outcome(0.125, c.b))
		near(t, c.why, v.Margins[0], c.want[0])
		near(t, c.why, v.Margins[1], c.want[1])
	}
}
