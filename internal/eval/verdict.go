package eval

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/weighting"
)

// A Score is what a recipe made of one response.
type Score struct {
	// Reward includes DAPO's overlong penalty. It is NaN if any of the response's scores is missing.
	Reward float64
	// Barred reports a failed gate, which ranks below any reward.
	Barred bool
	// Reason is a reward's own. Error says why Reward is NaN, as "cause: detail".
	Reason, Error string
	// Answer is the final answer, if a reward extracted one.
	Answer string
	// Grade is the label that a grading judge named, if that is the recipe's only reward.
	Grade *float64
}

// A Verdict is what a recipe made of a pair, in each order.
type Verdict struct {
	Pair
	// Margins favour the better response: first when it is shown first, then
	// when it is shown second. NaN is a failure.
	Margins [2]float64
	// Ordered reports that each order was really judged. Otherwise the margins are one.
	Ordered bool
	// Confidence is what a proxy made of each order, if one checked it: "high" or "low".
	Confidence [2]string
	// Reason is the judge's own. Error says why a margin is NaN.
	Reason, Error string
}

// noise is the size under which a difference is taken for rounding error.
const noise = 1e-12

// sign is 0 for a tie and for a failure.
func sign(margin float64) int {
	switch {
	case margin > noise:
		return 1
	case margin < -noise:
		return -1
	}
	return 0
}

// net is JudgeBench's sum: 1 for each order that is right, and −1 for each that is wrong.
func (v Verdict) net() int { return sign(v.Margins[0]) + sign(v.Margins[1]) }

// over returns how far one response ranks above another, or NaN.
func (s Score) over(other Score) float64 {
	gap := s.Reward - other.Reward
	switch {
	case math.IsNaN(gap):
		return gap
	case s.Barred && other.Barred:
		return 0
	case s.Barred:
		return min(gap, -1)
	case other.Barred:
		return max(gap, 1)
	}
	return gap
}

// answerTypes are the reward types whose evidence holds a final answer.
var answerTypes = []string{"math", "choice", "short_answer", "reference"}

// readScore takes no imputed value for a measurement.
func readScore(rewards []engine.Reward, o *assay.Outcome) Score {
	s := Score{Reward: math.NaN(), Barred: o.FailedGate != ""}
	var gated bool
	var grades []*float64
	for _, r := range rewards {
		score := o.Scores[r.Name]
		reason, _ := score.Evidence["reason"].(string)
		if s.Reason = cmp.Or(s.Reason, reason); slices.Contains(answerTypes, r.Type) && s.Answer == "" {
			s.Answer, _ = score.Evidence["extracted"].(string)
		}
		s.Error, gated = cmp.Or(s.Error, score.Error), gated || r.Gate && score.Value != nil
		if !r.Gate && score.Value != nil {
			var grade *float64
			if r.Type == "grade" || r.Type == "relevance" {
				grade = statedGrade(score.Evidence)
			}
			grades = append(grades, grade)
		}
	}
	switch {
	case s.Barred:
		s.Reward, s.Reason, s.Error = 0, "failed the gate "+o.FailedGate, ""
	case s.Error != "":
	case o.Reward != nil:
		if s.Reward = *o.Reward + o.OverlongPenalty; len(grades) == 1 {
			s.Grade = grades[0]
		}
	case gated:
		s.Reward = 1
	default:
		s.Error = "no reward: `when` or `truncated: mask` leaves the response without any"
	}
	return s
}

// readVerdict finds the margin of a over b in each order. A pairwise reward's
// value has already merged its orders, so they are read from its evidence.
func readVerdict(rewards []engine.Reward, w *assay.Weighting, a, b *assay.Outcome) Verdict {
	penalty := a.OverlongPenalty - b.OverlongPenalty
	v := Verdict{Margins: [2]float64{penalty, penalty}}
	scoreA, scoreB := readScore(rewards, a), readScore(rewards, b)
	for _, r := range rewards {
		x, y := a.Scores[r.Name], b.Scores[r.Name]
		gap := math.NaN()
		if x.Value != nil && y.Value != nil {
			gap = *x.Value - *y.Value
		}
		margins := [2]float64{gap, gap}
		comparisons, _ := x.Evidence["comparisons"].([]any)
		switch failure := cmp.Or(x.Error, y.Error); {
		case r.Groupwise && !r.Gate && len(comparisons) == 2:
			margins = v.readOrders(comparisons, gap, failure)
		case failure != "":
			v.Error = cmp.Or(v.Error, failure)
		case r.Gate || math.IsNaN(gap):
			continue
		}
		for k, margin := range margins {
			v.Margins[k] += weighed(r, w, margin, x, y)
		}
	}
	if !v.Ordered || scoreA.Barred || scoreB.Barred {
		gap := scoreA.over(scoreB)
		return Verdict{Margins: [2]float64{gap, gap}, Error: cmp.Or(scoreA.Error, scoreB.Error)}
	}
	return v
}

// weighed returns what a margin in one reward adds to the gap between two summed
// rewards. Under a weighting it is laid about the middle of the two scores, and
// each end is normalised and clipped as a score would be.
func weighed(r engine.Reward, w *assay.Weighting, margin float64, x, y assay.Score) float64 {
	if w == nil || r.Gate {
		return r.Weight * margin
	}
	frozen := w.Rewards[r.Name]
	middle := frozen.Mean
	if x.Value != nil && y.Value != nil {
		middle = (*x.Value + *y.Value) / 2
	}
	z := func(value float64) float64 { return weighting.Normalise(value, frozen.Mean, frozen.Std) }
	return frozen.Weight * (z(middle+margin/2) - z(middle-margin/2))
}

// readOrders returns a judge's margins. Where they agree, they are scaled to the
// gap that its schedule made of them, so that other rewards weigh as in training.
func (v *Verdict) readOrders(comparisons []any, gap float64, failure string) (margins [2]float64) {
	v.Ordered = true
	for _, c := range comparisons {
		evidence, _ := c.(assay.Evidence)
		margin, settled := evidence["margin"].(float64)
		if !settled {
			lost, _ := evidence["error"].(string)
			margin, v.Error = math.NaN(), cmp.Or(v.Error, lost, failure, "no verdict: too few of the votes came back")
		}
		critique, _ := evidence["critique"].(string)
		differences, _ := evidence["differences"].(string)
		confidence, _ := evidence["confidence"].(string)
		if v.Reason = cmp.Or(v.Reason, critique, differences); evidence["position"] == "A" {
			margins[0], v.Confidence[0] = margin, confidence
		} else {
			margins[1], v.Confidence[1] = margin, confidence
		}
	}
	if scale := 2 * gap / (margins[0] + margins[1]); margins[0]*margins[1] > 0 && scale > 0 {
		return [2]float64{scale * margins[0], scale * margins[1]}
	}
	return margins
}
