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
	if !showsBias(n, settled) {
		settled = nil
	}
	fitted, bias := fit(n, settled)
	scores := slices.Repeat([]float64{math.NaN()}, n)
	for _, c := range settled {
		scores[c.a], scores[c.b] = fitted[c.a], fitted[c.b]
	}
	return standings{scores: scores, bias: bias, reason: func(int) string { return "fitted to the margins, less the position bias" }}
}

// showsBias reports whether comparisons can tell position bias from quality.
// They cannot if the texts stand on a ladder, each one rung above those that it
// was shown before: any bias then fits as well as a slope up that ladder. The
// least such case is one pair, judged in one order.
func showsBias(n int, comparisons []comparison) bool {
	type edge struct{ to, rise int }
	edges := make([][]edge, n)
	for _, c := range comparisons {
		edges[c.a], edges[c.b] = append(edges[c.a], edge{c.b, -1}), append(edges[c.b], edge{c.a, 1})
	}
	rungs := make(map[int]int, n)
	var place func(text, rung int) (fits bool)
	place = func(text, rung int) bool {
		if placed, ok := rungs[text]; ok {
			return placed == rung
		}
		rungs[text] = rung
		return !slices.ContainsFunc(edges[text], func(e edge) bool { return !place(e.to, rung+e.rise) })
	}
	for text := range n {
		if _, placed := rungs[text]; !placed && !place(text, 0) {
			return true
		}
	}
	return false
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
