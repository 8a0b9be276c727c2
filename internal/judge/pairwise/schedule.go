package pairwise

import "math"

// A schedule plans the comparisons among n texts, and scores the texts by
// them. One text is drawn at random, for the schedules that want an anchor.
type schedule interface {
	pairs(n, drawn int) []pair
	// rank takes the comparisons in the order of their pairs.
	rank(n, drawn int, comparisons []comparison) standings
}

// standings are what a schedule makes of a group.
type standings struct {
	// scores has one for each text, and NaN for a text with no verdict.
	scores []float64
	// reason says in a few words how the text at an index got its score.
	reason func(text int) string
	// bias is the margin that being shown first is worth.
	bias float64
	// duels counts the pairs that were scored by both their orders, and
	// undecided those of them in which the orders named no common winner.
	duels, undecided int
}

// everyPair returns all pairs of n texts, each followed by its reverse.
func everyPair(n int) []pair {
	var pairs []pair
	for a := range n {
		for b := a + 1; b < n; b++ {
			pairs = append(pairs, pair{a, b}, pair{b, a})
		}
	}
	return pairs
}

// noise is the size under which a difference is taken for rounding error.
const noise = 1e-9

// flatten zeroes scores that differ only by noise, which an estimator that
// divides by their spread would otherwise magnify.
func flatten(scores []float64) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, x := range scores {
		if !math.IsNaN(x) {
			low, high = min(low, x), max(high, x)
		}
	}
	for i, x := range scores {
		if high-low < noise && !math.IsNaN(x) {
			scores[i] = 0
		}
	}
}
