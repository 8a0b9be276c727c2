package coach

import "github.com/assay/assay/internal/stats"

// ranksOf gives the lowest value rank 1. Equal values share their mean rank.
func ranksOf(values []float64) []float64 {
	ranks := make([]float64, len(values))
	for i, x := range values {
		ranks[i] = 0.5
		for _, other := range values {
			if other < x {
				ranks[i]++
			} else if other == x {
				ranks[i] += 0.5
			}
		}
	}
	return ranks
}

// bordaCount adds up each action's rank in places[judge][action]. Lower is better.
func bordaCount(places [][]float64) []float64 {
	sums := make([]float64, len(places[0]))
	for _, ballot := range places {
		for i, rank := range ranksOf(ballot) {
			sums[i] += rank
		}
	}
	return sums
}

// Spearman is the Pearson correlation of the ranks of three or more pairs. It is 0 if either side is constant.
func Spearman(xs, ys []float64) float64 {
	var c stats.Correlation
	xs, ys = ranksOf(xs), ranksOf(ys)
	for i := range xs {
		c.Add(xs[i], ys[i])
	}
	rho, _ := c.Pearson()
	return rounded(rho)
}

// Places orders actions by their scores, of which the highest is the best.
func Places(scores []float64) []float64 {
	negated := make([]float64, len(scores))
	for i, x := range scores {
		negated[i] = -x
	}
	return ranksOf(negated)
}

// Reward is what a rubric earns for its correlation with the panel, its share of atomic criteria and its format.
func Reward(rho, atomic, format float64) float64 {
	return 0.75*(rho+1)/2 + 0.15*atomic + formatWeight*format
}

const formatWeight = 0.10
