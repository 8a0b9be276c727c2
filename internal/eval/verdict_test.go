package eval

import (
	"fmt"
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

func TestTheOverlongPenaltyCountsWithoutAJudgeOfPairs(t *testing.T) {
	response := func(rm float64, tokens int) object {
		return object{"text": fmt.Sprint(tokens), "tokens": tokens, "rewards": object{"rm": rm}}
	}
	const recipe = "{rewards: {rm: {type: given}}, advantage: {estimator: dapo, max_length: 100, buffer: 50}}"
	// The second has the higher score, until it loses 0.8 for its length.
	set := load(t, object{"prompt": "q", "responses": []any{response(0.6, 10), response(0.9, 90)}, "expected": []any{true, false}})
	scores := run(t, set, recipe).Findings[0].Scores
	near(t, "the short one", scores[0].Reward, 0.6)
	near(t, "the long one", scores[1].Reward, 0.1)
	near(t, "accuracy", measure(t, set, recipe).Accuracy, 1)
}
