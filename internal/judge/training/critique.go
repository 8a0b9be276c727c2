package training

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// Critique is Writing-Zero's reward for its pairwise judge (arXiv 2506.00103):
// ±1 for the format, and ±1 for scoring the better response higher, less for a
// narrow margin. We did not have the paper's formula for the margin, so it is
// ours. Its weight against position bias is the estimator's balance_positions.
type Critique struct {
	Margin float64 `key:"margin" default:"2" min:"0" max:"10" help:"The gap between the two scores from which a right verdict earns in full."`
}

// badCritique is −1 for the format and −1 for the verdict.
const badCritique = -2

// New implements [reward.Settings].
func (s *Critique) New(reward.Env) (assay.Scorer, error) {
	c := &critic{margin: s.Margin}
	c.Rule = func(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
		better, err := readPlace(g.Reference)
		return func(r *assay.Rollout) assay.Score { return c.score(r.Text, better) }, err
	}
	return c, nil
}

type critic struct {
	reward.Rule
	margin float64
	// verdicts counts those for the first response and for the second.
	verdicts [2]atomic.Int64
}

// Floor implements [reward.Floor].
func (*critic) Floor() float64 { return badCritique }

func (c *critic) score(text string, better int) assay.Score {
	scores, err := ParseScores(text)
	if err != nil {
		return reward.Value(badCritique, assay.Evidence{"reason": "bad format: " + err.Error()})
	}
	gap := scores[better] - scores[1-better]
	evidence := assay.Evidence{"score_a": scores[0], "score_b": scores[1], "reason": "the scores are equal"}
	if gap == 0 {
		return reward.Value(0, evidence)
	}
	winner, value, verdict := 1-better, 0.0, "wrong"
	if gap > 0 {
		winner, value, verdict = better, 1+min(1, gap/c.margin), "right"
	}
	c.verdicts[winner].Add(1)
	evidence["winner"], evidence["reason"] = winner+1, fmt.Sprintf("the verdict is %s, by %.3g", verdict, math.Abs(gap))
	return reward.Value(value, evidence)
}

// Report implements [reward.Reporter].
func (c *critic) Report() string {
	first, second := c.verdicts[0].Load(), c.verdicts[1].Load()
	if first+second == 0 {
		return ""
	}
	return fmt.Sprintf("Of %s, %s went to the response shown first.", prose.Count(int(first+second), "verdict"), prose.Number(int(first)))
}

// readPlace returns the index of the better response. Its error is a score's.
func readPlace(reference any) (int, error) {
	if reward.Absent(reference) {
		return 0, reward.NoReference()
	}
	text, _ := reward.Text(reference)
	switch text, _ = reward.Whole(text); strings.ToUpper(strings.TrimSpace(text)) {
	case "1", "A":
		return 0, nil
	case "2", "B":
		return 1, nil
	}
	return 0, reward.BadReference("found %s, want the place of the better response: 1 or A, 2 or B", reward.Show(reference))
}
