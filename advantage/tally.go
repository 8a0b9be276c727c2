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

// A workspace is the memory for the results of some groups, taken from the
// allocator all at once.
type workspace struct {
	tally    tally
	rollouts []Rollout
	numbers  []float64
	columns  [][]float64
}

func (e *Estimator) newWorkspace(groups ...Group) *workspace {
	rollouts, rewards := 0, len(e.weights)
	for _, g := range groups {
		rollouts += len(g.Tokens)
	}
	return &workspace{
		rollouts: make([]Rollout, rollouts),
		numbers:  make([]float64, rewards*(rollouts+len(groups))),
		columns:  make([][]float64, rewards*len(groups)),
	}
}

// take cuts n elements off the front of a slice.
func take[T any](from *[]T, n int) []T {
	taken := (*from)[:n:n]
	*from = (*from)[n:]
	return taken
}

// withinGroup does all that needs no other group.
func (e *Estimator) withinGroup(g Group, w *workspace) Result {
	size, t := len(g.Tokens), &w.tally
	*t = tally{tokens: g.Tokens, raw: size == 1 && !e.trl, Result: Result{
		Rollouts: take(&w.rollouts, size),
		Z:        take(&w.columns, len(g.Rewards)),
		Imputed:  take(&w.numbers, len(g.Rewards)),
		Kappa:    math.NaN(),
	}}
	t.enrol(g)
	for k, values := range g.Rewards {
		if len(values) > 0 {
			t.Z[k] = take(&w.numbers, size)
			e.add(t, k, values)
		}
	}
	e.weighSides(t)
	if !e.decoupled {
		t.Z = nil
		t.level()
	}
	e.local(e, t)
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
	rollouts, varies := t.Rollouts[:len(values)], false
	for i, value := range values {
		r := &rollouts[i]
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
			varies = true
		}
	}
	if varies {
		t.size += math.Abs(w) * (math.Abs(mean) + std*math.Sqrt(float64(count)))
	}
}

// spread returns the mean and sample standard deviation of the values that
// compared rollouts have. Equal values give that value and 0, exactly.
func (t *tally) spread(values []float64) (mean, std float64, count int) {
	var first, sum float64
	rollouts := t.Rollouts[:len(values)]
	for i, value := range values {
		if rollouts[i].compared && !math.IsNaN(value) {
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
		if rollouts[i].compared && !math.IsNaN(value) {
			squares += (value - mean) * (value - mean)
		}
	}
	return mean, math.Sqrt(squares / float64(count-1)), count
}

// weighSides finds the rollouts on which rewards disagree, and by how much.
func (e *Estimator) weighSides(t *tally) {
	for i := range t.Rollouts {
		var sum, total float64
		var above, below uint8
		for k, z := range t.Z {
			if z == nil {
				continue
			}
			a := e.weights[k] * z[i]
			sum += a
			total += math.Abs(a)
			// Signs are as good as random, so a branch on them would mispredict.
			above |= bit(a > deadZone)
			below |= bit(a < -deadZone)
		}
		t.Rollouts[i].SNR = math.Abs(sum) / (total + deadZone)
		t.Rollouts[i].Conflict = above&below != 0
	}
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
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
