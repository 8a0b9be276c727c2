package pairwise

import (
	"math"
	"slices"
)

// ring is our own schedule. It shows each text first twice and second twice,
// so that position bias can be fitted and taken out at 2n calls, where showing
// every pair in both orders takes n(n−1).
type ring struct{}

func (ring) pairs(n, _ int) []pair {
	if n <= 4 {
		return everyPair(n)
	}
	var pairs []pair
	for i := range n {
		pairs = append(pairs, pair{i, (i + 1) % n}, pair{i, (i + 3) % n})
	}
	return pairs
}

func (ring) rank(n, _ int, comparisons []comparison) standings {
	settled := slices.DeleteFunc(slices.Clone(comparisons), func(c comparison) bool { return !c.settled })
	fitted, bias := fit(n, settled)
	scores := slices.Repeat([]float64{math.NaN()}, n)
	for _, c := range settled {
		scores[c.a], scores[c.b] = fitted[c.a], fitted[c.b]
	}
	return standings{scores: scores, bias: bias, reason: func(int) string { return "fitted to the margins, less the position bias" }}
}

const (
	// ridge is the penalty on scores. The bias has none: if it had, one lost
	// call would leave part of it in the scores.
	ridge = 0.5
	// maxDegree is the most comparisons that a ring puts one text in, at n = 4.
	maxDegree = 6
	// The loss curves by no less than ridge and no more than 2·maxDegree + ridge,
	// whatever n is. So each step at this rate takes at least 4% off the error,
	// and these many leave 10⁻¹⁷ of it.
	rate  = 1 / (2*maxDegree + ridge)
	steps = 1000
)

// fit minimises Σ(margin − (s[a] − s[b]) − bias)² + ridge·Σs² by gradient
// descent, in time linear in n. For any s the best bias is the mean residual.
func fit(n int, comparisons []comparison) (s []float64, bias float64) {
	s = make([]float64, n)
	residuals := make([]float64, len(comparisons))
	for range steps {
		bias = 0
		for k := range comparisons {
			c := &comparisons[k]
			residuals[k] = c.margin - (s[c.a] - s[c.b])
			bias += residuals[k] / float64(len(residuals))
		}
		for i := range s {
			s[i] -= rate * ridge * s[i]
		}
		for k := range comparisons {
			c, pull := &comparisons[k], rate*(residuals[k]-bias)
			s[c.a] += pull
			s[c.b] -= pull
		}
	}
	return s, bias
}
