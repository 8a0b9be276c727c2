package advantage

import "math"

const (
	// deadZone is how far from 0 a standardised reward must be to take a side.
	deadZone = 1e-8
	// roundoff is the spread, relative to the terms of a sum, that rounding
	// alone can cause: 0.1 + 0.2 and 0.3 + 0 are the same reward.
	roundoff = 1e-14
)

// A tally is a group on its way to a result. It starts with each compared
// rollout's Advantage set to the weighted sum of its rewards' deviations from
// their means, standardised first if the estimator is decoupled. Taking
// deviations reward by reward is what makes a constant one vanish exactly.
type tally struct {
	Result
	tokens []int
	// n counts the compared rollouts.
	n int
	// raw marks a group of one under verl, whose mean counts as 0 and whose
	// standard deviation as 1, so that its rewards pass through.
	raw bool
	// size bounds the terms that were added up.
	size float64
}

// withinGroup does all that needs no other group.
func (e *Estimator) withinGroup(g Group) Result {
	size, rewards := len(g.Tokens), len(g.Rewards)
	numbers := make([]float64, rewards*(size+1))
	t := tally{tokens: g.Tokens, raw: size == 1 && !e.trl}
	t.Result = Result{
		Rollouts: make([]Rollout, size),
		Z:        make([][]float64, rewards),
		Imputed:  numbers[:rewards:rewards],
		Kappa:    math.NaN(),
	}
	t.enrol(g)
	for k, values := range g.Rewards {
		if len(values) > 0 {
			t.Z[k] = numbers[rewards+k*size:][:size:size]
			e.add(&t, k, values)
		}
	}
	e.weighSides(&t)
	if !e.decoupled {
		t.Z = nil
		t.level()
	}
	e.local(e, &t)
	t.Silent = true
	for i := range t.Rollouts {
		t.Silent = t.Silent && t.Rollouts[i].Advantage == 0
	}
	return t.Result
}

// enrol decides which rollouts are compared.
func (t *tally) enrol(g Group) {
	failers := false
	for i := range t.Rollouts {
		r := &t.Rollouts[i]
		failers = failers || g.status(i) == Failed
		for _, values := range g.Rewards {
			if len(values) > 0 && !math.IsNaN(values[i]) {
				r.compared = g.status(i) == Passed
				break
			}
		}
		if r.Kept = r.compared; r.compared {
			t.n++
		} else {
			r.Reward = math.NaN()
		}
	}
	if failers && t.n == 1 {
		t.pin()
	}
}

// pin keeps the group out of whitening, so that its zeros stay zeros.
func (t *tally) pin() {
	for i := range t.Rollouts {
		t.Rollouts[i].pinned = true
	}
}

// add standardises reward k and adds it to the sums.
func (e *Estimator) add(t *tally, k int, values []float64) {
	mean, std, count := t.spread(values)
	if !e.trl {
		t.Imputed[k] = mean
	}
	// The mean of the values once the missing ones are filled in.
	filledMean := mean
	if e.trl && count < t.n {
		filledMean = mean * float64(count) / float64(t.n)
	}
	if t.raw {
		mean, filledMean, std = 0, 0, 1
	}
	w, z, scale := e.weights[k], t.Z[k], 1/(std+e.eps)
	largest := 0.0
	for i, value := range values {
		r := &t.Rollouts[i]
		if !r.compared {
			continue
		}
		if math.IsNaN(value) {
			value = t.Imputed[k]
		} else {
			z[i] = (value - mean) * scale
		}
		r.Reward += w * value
		if e.decoupled {
			r.Advantage += w * z[i]
		} else if value != filledMean {
			r.Advantage += w * (value - filledMean)
			largest = max(largest, math.Abs(w*value), math.Abs(w*filledMean))
		}
	}
	t.size += largest
}

// spread returns the mean and sample standard deviation of the values that
// compared rollouts have. Equal values give that value and 0, exactly.
func (t *tally) spread(values []float64) (mean, std float64, count int) {
	var first, sum float64
	for i, value := range values {
		if t.Rollouts[i].compared && !math.IsNaN(value) {
			if count == 0 {
				first = value
			}
			sum += value - first
			count++
		}
	}
	if count < 2 {
		return first, 0, count
	}
	mean = first + sum/float64(count)
	var squares float64
	for i, value := range values {
		if t.Rollouts[i].compared && !math.IsNaN(value) {
			squares += (value - mean) * (value - mean)
		}
	}
	return mean, math.Sqrt(squares / float64(count-1)), count
}

// weighSides finds the rollouts on which rewards disagree, and by how much.
func (e *Estimator) weighSides(t *tally) {
	for i := range t.Rollouts {
		var sum, total float64
		var above, below bool
		for k, z := range t.Z {
			if z == nil {
				continue
			}
			a := e.weights[k] * z[i]
			sum += a
			total += math.Abs(a)
			above = above || a > deadZone
			below = below || a < -deadZone
		}
		t.Rollouts[i].SNR = math.Abs(sum) / (total + deadZone)
		t.Rollouts[i].Conflict = above && below
	}
}

// level sets deviations to 0 when only rounding tells them from it.
func (t *tally) level() {
	for i := range t.Rollouts {
		if math.Abs(t.Rollouts[i].Advantage) > roundoff*t.size {
			return
		}
	}
	t.scale(0)
}

func (t *tally) scale(factor float64) {
	for i := range t.Rollouts {
		// Adding 0 turns −0 into 0.
		t.Rollouts[i].Advantage = t.Rollouts[i].Advantage*factor + 0
	}
}

// std returns the sample standard deviation of the deviations.
func (t *tally) std() float64 {
	if t.raw {
		return 1
	}
	var squares float64
	for i := range t.Rollouts {
		squares += t.Rollouts[i].Advantage * t.Rollouts[i].Advantage
	}
	return math.Sqrt(squares / float64(max(t.n-1, 1)))
}
