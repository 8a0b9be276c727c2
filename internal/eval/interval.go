package eval

import (
	"math"

	"github.com/assay/assay/internal/stats"
)

// A sample is one unit's score. Units of one cluster share a prompt, and so
// are not independent. An estimate is the mean of its strata's means.
type sample struct {
	value   float64
	cluster int
	stratum string
}

// weigh returns the estimate and, for each cluster, its weighted sum of values
// and of deviations from their strata's means.
func weigh(samples []sample) (estimate float64, sums, deviations []float64) {
	type tally struct{ n, sum float64 }
	strata, order := map[string]*tally{}, []*tally{}
	for _, s := range samples {
		if strata[s.stratum] == nil {
			strata[s.stratum] = new(tally)
			order = append(order, strata[s.stratum])
		}
		strata[s.stratum].n++
		strata[s.stratum].sum += s.value
	}
	for _, t := range order {
		estimate += t.sum / t.n
	}
	k, places := float64(len(order)), map[int]int{}
	for _, s := range samples {
		place, ok := places[s.cluster]
		if !ok {
			place, places[s.cluster] = len(sums), len(sums)
			sums, deviations = append(sums, 0), append(deviations, 0)
		}
		t := strata[s.stratum]
		sums[place] += s.value / (k * t.n)
		deviations[place] += (s.value - t.sum/t.n) / (k * t.n)
	}
	return estimate / max(k, 1), sums, deviations
}

func sumOfSquares(xs []float64) (sum float64) {
	for _, x := range xs {
		sum += x * x
	}
	return sum
}

// rate estimates a share. Its interval is Wilson's at the effective sample
// size: the number of independent units that would have the cluster-robust
// variance. Where there is no variance to go by, each cluster counts as one.
func rate(samples []sample) Rate {
	if len(samples) == 0 {
		return Rate{Interval: Interval{0, 1}}
	}
	estimate, _, deviations := weigh(samples)
	p, n := min(max(estimate, 0), 1), float64(len(deviations))
	if variance := sumOfSquares(deviations) * n / max(n-1, 1); variance > noise*noise && p > 0 && p < 1 {
		n = min(p*(1-p)/variance, float64(len(samples)))
	}
	low, high := stats.Wilson(p, n)
	// RewardBench 2's Ties may be a little outside 0 to 1.
	return Rate{estimate, len(samples), Interval{min(low, estimate), max(high, estimate)}}
}

// difference estimates a mean of paired differences. Its interval is Agresti
// and Min's with clusters for pairs, so it keeps a width when few units differ.
func difference(samples []sample) (float64, Interval) {
	estimate, sums, _ := weigh(samples)
	n := float64(len(sums))
	net := n * estimate
	half := stats.Z * math.Sqrt(n*n*sumOfSquares(sums)+1-net*net/(n+2)) / (n + 2)
	return estimate, Interval{max(net/(n+2)-half, -1), min(net/(n+2)+half, 1)}
}
