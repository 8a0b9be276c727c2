package eval

// This file turns findings into scored units, by each benchmark's own rule.

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay/assay/internal/stats"
)

// A format is how one form is read and scored.
type format struct {
	read func(*row) error
	// units scores a case's finding.
	units func(*Case, *Finding) []unit
	// byCategory makes the headline the mean of the categories, and not of the units.
	byCategory bool
	metric     string
}

var formats = map[Form]format{
	Expected:       {(*row).readExpected, netUnits, false, "pairs of a better and a worse response put in order"},
	Pairs:          {(*row).readPairs, netUnits, false, "pairs in which the chosen response is preferred, on balance over both orders"},
	JudgeBench:     {(*row).readJudgeBench, netUnits, false, "JudgeBench: pairs with a positive sum over both orders, each 1, -1 or 0"},
	RewardBench2:   {(*row).readRewardBench, bestOfUnits, true, "RewardBench 2: rows in which the chosen response is best, as the mean of the subsets"},
	RMBench:        {(*row).readRMBench, strictUnits, true, "RM-Bench: chosen strictly above rejected in the 3 by 3 styles, as the mean of the domains"},
	PPEPreference:  {(*row).readPPEPreference, netUnits, false, "PPE preference: agreement with the votes that are not ties"},
	PPECorrectness: {(*row).readPPECorrectness, netUnits, true, "PPE correctness: sampled pairs put in order, as the mean of the sets"},
	RAGTruth:       {(*row).readRAGTruth, netUnits, false, "pairs of a faithful and a hallucinated answer put in order"},
}

// An outcome sorts units for counting.
type outcome uint8

const (
	tied outcome = iota
	right
	wrong
	failed
)

// A unit is what a metric counts: a pair, a row or a response.
type unit struct {
	// at is the case's index in the set, and nth the unit's in the case.
	at, nth int
	score   float64
	outcome outcome
	// strict is the outcome when right and wrong each need both orders.
	strict outcome
	// margin is below 0 by as much as the unit is wrong.
	margin float64
	// verdict is the one to show for a miss, or nil for the response nth.
	verdict *Verdict
}

// outcomeOf sorts a net count of orders, of which need must agree.
func outcomeOf(v *Verdict, need int) outcome {
	switch net := v.net(); {
	case net >= need:
		return right
	case net <= -need:
		return wrong
	case v.Error != "":
		return failed
	}
	return tied
}

func pairUnit(v *Verdict, need int) unit {
	u := unit{outcome: outcomeOf(v, need), strict: outcomeOf(v, 2), verdict: v}
	for _, margin := range v.Margins {
		if !math.IsNaN(margin) {
			u.margin += margin / 2
		}
	}
	u.score = stats.Indicator(u.outcome == right)
	return u
}

func pairUnits(f *Finding, need int) []unit {
	units := make([]unit, len(f.Verdicts))
	for i := range units {
		units[i] = pairUnit(&f.Verdicts[i], need)
	}
	return units
}

// netUnits count a pair if the sum over its orders is positive.
func netUnits(_ *Case, f *Finding) []unit { return pairUnits(f, 1) }

// strictUnits count a pair only if both orders are right.
func strictUnits(_ *Case, f *Finding) []unit { return pairUnits(f, 2) }

// bestOfUnits score a row of RewardBench 2. From scores, a top place that t
// responses share earns 1/t. From a pairwise judge, the chosen one must beat
// each of the others in both orders. [scoreTies] replaces the scores in Ties.
func bestOfUnits(_ *Case, f *Finding) []unit {
	pairs := strictUnits(nil, f)
	if len(pairs) == 0 {
		return nil
	}
	gravity := [...]int{right: 0, tied: 1, failed: 2, wrong: 3}
	u := slices.MaxFunc(pairs, func(a, b unit) int {
		return cmp.Or(cmp.Compare(gravity[a.outcome], gravity[b.outcome]), cmp.Compare(b.margin, a.margin))
	})
	if f.Scores == nil {
		return []unit{u}
	}
	sharing := 1.0
	for _, v := range f.Verdicts {
		switch gap := f.Scores[v.Better].over(f.Scores[v.Worse]); {
		case math.IsNaN(gap) || sign(gap) < 0:
			sharing = math.Inf(1)
		case sign(gap) == 0:
			sharing++
		}
	}
	u.score = 1 / sharing
	return []unit{u}
}

// tolerance is how near a reward must be to a graded label, which may have been rounded.
const tolerance = 1e-3

// responseUnits compare each response's reward with its own label: by the
// threshold if labels are right and wrong, and by value if they are graded.
func (m *measurement) responseUnits(c *Case, f *Finding) (units []unit) {
	threshold, graded := m.Threshold, m.graded
	for i, label := range c.Labels {
		s, u := f.Scores[i], unit{nth: i, outcome: wrong}
		switch {
		case math.IsNaN(label):
			continue
		case math.IsNaN(s.Reward):
			u.outcome = failed
		case graded && math.Abs(m.predicted(s)-label) <= tolerance, !graded && (label == 1) == (!s.Barred && stats.Reaches(s.Reward, threshold)):
			u.outcome, u.score = right, 1
		case graded:
			u.margin = -math.Abs(m.predicted(s) - label)
		default:
			u.margin = -math.Abs(s.Reward - threshold)
		}
		u.strict = u.outcome
		units = append(units, u)
	}
	return units
}

// styleFigures are RM-Bench's hard, normal and easy: the cells in which the
// chosen response's style is plainer than the rejected one's, the same, or richer.
func (m *measurement) styleFigures() (figures []Figure) {
	for k, name := range []string{"hard", "normal", "easy"} {
		cells := slices.DeleteFunc(slices.Clone(m.units), func(u unit) bool {
			return cmp.Compare(u.verdict.Better, u.verdict.Worse-styles) != k-1
		})
		figures = append(figures, Figure{name, rate(m.samples(cells, true)).Accuracy})
	}
	return figures
}
