package advantage

import "math"

// flag says which rollouts passed, and what share of the group that is.
func (e *Estimator) flag(g Group, result *Result) {
	result.Passed = make([]*bool, len(result.Rollouts))
	if e.passByReward && len(g.Pass) == 0 {
		return
	}
	var flagged, passed float64
	for i, r := range result.Rollouts {
		value := r.Reward
		if e.passByReward {
			value = g.Pass[i]
		} else if g.lacksValue(i) {
			value = math.NaN() // What stood in for the value says nothing of this rollout.
		}
		switch status := g.status(i); {
		case status == Failed:
			result.Passed[i] = new(false)
		case status == Passed && !math.IsNaN(value):
			result.Passed[i] = new(value > e.passThreshold)
		default:
			continue
		}
		flagged++
		passed += float64(bit(*result.Passed[i]))
	}
	if flagged > 0 {
		result.PassRate = new(passed / flagged)
	}
}

// lacksValue reports whether a reward that applies to the group is missing for a rollout.
func (g *Group) lacksValue(i int) bool {
	for _, values := range g.Rewards {
		if len(values) > 0 && math.IsNaN(values[i]) {
			return true
		}
	}
	return false
}
