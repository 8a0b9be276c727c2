// Package stats holds the arithmetic that rewards and reports share.
package stats

import (
	"cmp"
	"math"
)

// Z is the normal quantile of a 95% interval.
const Z = 1.959963984540054

// Wilson returns the interval of a share p among n independent trials. For
// clustered trials, n is the number that would give the same variance.
func Wilson(p, n float64) (low, high float64) {
	centre := (p + Z*Z/(2*n)) / (1 + Z*Z/n)
	margin := Z * math.Sqrt(p*(1-p)/n+Z*Z/(4*n*n)) / (1 + Z*Z/n)
	// Rounding must not leave the share outside its own interval.
	return max(0, min(p, centre-margin)), min(1, max(p, centre+margin))
}

// Mean is exact for equal values, so that those which agree leave no rounding noise. There must be at least one.
func Mean(values []float64) float64 {
	var sum float64
	for _, x := range values {
		sum += x - values[0]
	}
	return values[0] + sum/float64(len(values))
}

// Reaches reports whether x is at least the threshold, but for rounding: 0.7 + 0.1
// reaches 0.8. The slack shrinks with the threshold, so that 0 reaches none above it.
func Reaches(x, threshold float64) bool {
	return x >= threshold-1e-12*cmp.Or(math.Abs(threshold), 1)
}

// Count returns what a condition adds to a count: 1 if it holds, and otherwise 0.
func Count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// Indicator is [Count] as a value to average.
func Indicator(holds bool) float64 { return float64(Count(holds)) }
