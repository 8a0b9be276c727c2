// Package interval holds what reports need for their 95% intervals.
package interval

import "math"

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
