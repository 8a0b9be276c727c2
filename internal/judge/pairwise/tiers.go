package pairwise

// This file is OpenRS's sum of criteria into a margin. It departs from the
// authors' code in these ways:
//
//   - A grade is one word, so a winner and a score cannot disagree, and a tied
//     veto cannot force a tie.
//   - The limit on what may be a veto is enforced, not only asked for.
//   - Vetoes add up to 2 at most, like any other margin.
//   - Tied criteria count in the mean unless the recipe drops them. Without
//     them, one small merit among many ties is a clear win.

import "slices"

const veto = "veto"

var (
	tiers   = []string{veto, "core", "important", "highlight"}
	weights = map[string]float64{"core": 5, "important": 2, "highlight": 1}
	// vetoable are the principles that may decide a pair alone. The instructions define them.
	vetoable = []string{"factuality", "harm", "alignment"}
	// grades run from a margin of 2 down to −2.
	grades = []string{"A clearly", "A slightly", "tie", "B slightly", "B clearly"}
)

// A criterion is one thing that the judge chose to compare, and what it found.
type criterion struct {
	Principle, Criterion, Tier string
	Reason, Verdict            string
}

// tier returns the tier that counts: a veto on other grounds is only core.
func (c criterion) tier() string {
	if c.Tier == veto && !slices.Contains(vetoable, c.Principle) {
		return "core"
	}
	return c.Tier
}

func (c criterion) margin() float64 { return float64(maxMargin - slices.Index(grades, c.Verdict)) }

// addUp returns the sum of the vetoes if any has a winner, and otherwise the
// weighted mean of the other criteria.
func addUp(criteria []criterion, countTies bool) (margin float64, vetoed bool) {
	var vetoes, sum, weight float64
	for _, c := range criteria {
		switch v := c.margin(); {
		case c.tier() == veto:
			vetoes, vetoed = vetoes+v, vetoed || v != 0
		case v != 0 || countTies:
			sum, weight = sum+weights[c.tier()]*v, weight+weights[c.tier()]
		}
	}
	if vetoed || weight == 0 {
		return clip(vetoes), vetoed
	}
	return sum / weight, false
}
