package steps

import (
	"math"
	"slices"
)

// Right reports whether a step of this value counts as right.
func Right(value float64) bool { return value > 0.5 }

// matchReliability is the geometric mean of the claims' support, so that one
// claim without any sinks it.
func matchReliability(support []float64) float64 {
	const epsilon = 1e-6
	var logs float64
	for _, p := range support {
		logs += math.Log(epsilon+p) / float64(len(support))
	}
	return min(math.Exp(logs), 1)
}

// auditReliability takes 0.5 for each contradiction of a main fact, and 0.2 for each of a detail.
func auditReliability(high, low int) float64 { return float64(max(0, 10-5*high-2*low)) / 10 }

// gate returns the value of a step that has a premise.
func (s *Settings) gate(base, reliability float64) float64 {
	switch {
	case base <= 0 && s.Gating != "sigmoid":
		return base
	case s.Gating == "linear":
		return base * reliability
	}
	return base / (1 + math.Exp(-s.Beta*(reliability-s.Tau)))
}

// aggregate makes a score from 0 to 1 of values from −1 to 1.
func aggregate(method string, values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	n := float64(len(values))
	weights := n * (n + 1) / 2
	var sum float64
	switch method {
	case "rate":
		for _, v := range values {
			sum += (v + 1) / 2
		}
		return sum / n
	case "weighted":
		for t, v := range values {
			sum += float64(t+1) * v
		}
		return (sum + weights) / (2 * weights)
	case "streak":
		var run float64
		for _, v := range values {
			if run++; Right(v) {
				sum += run
			} else {
				sum, run = sum-1, 0
			}
		}
		return (sum + n) / (weights + n)
	case "first_error":
		if t := slices.IndexFunc(values, func(v float64) bool { return !Right(v) }); t >= 0 {
			return float64(t) / n
		}
		return 1
	}
	// In sorted order, so that the same values tie exactly wherever they stand.
	for _, v := range slices.Sorted(slices.Values(values)) {
		sum += math.Log(0.55 + 0.45*v)
	}
	return math.Exp(sum / n)
}
