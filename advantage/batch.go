package advantage

import "math"

// A Batch estimates a batch too large to hold, in two passes over its groups:
// [Batch.Add] for each, then [Batch.Result] for each. The results equal those
// of [Estimator.Estimate].
type Batch struct {
	e *Estimator
	// A weighted mean and sum of squared deviations, by Welford's method.
	weight, mean, squares float64
	verdicts              verdicts
}

// NewBatch returns an empty batch.
func (e *Estimator) NewBatch() *Batch { return &Batch{e: e} }

// DependsOnBatch reports whether a group's advantages depend on the other groups.
// If not, [Batch.Result] needs no first pass.
func (e *Estimator) DependsOnBatch() bool { return e.whiten || e.batchScale || e.balanced }

// Add counts a group in the batch's statistics. Calls must not overlap.
func (b *Batch) Add(g Group) error {
	if err := b.e.check(g); err != nil {
		return err
	}
	b.observe(g, b.e.withinGroup(g, b.e.newWorkspace(g)))
	return nil
}

// Result returns a group's result, given the groups added so far. Calls may
// overlap each other, but not [Batch.Add].
func (b *Batch) Result(g Group) (Result, error) {
	if err := b.e.check(g); err != nil {
		return Result{}, err
	}
	result := b.e.withinGroup(g, b.e.newWorkspace(g))
	b.finish(g, &result)
	return result, nil
}

func (b *Batch) observe(g Group, result Result) {
	b.verdicts.observe(g, result)
	for i := range result.Rollouts {
		switch r := &result.Rollouts[i]; {
		case b.e.batchScale && r.compared:
			b.accumulate(r.Reward, 1)
		case !b.e.whiten || !r.rescaled():
		case b.e.trl:
			b.accumulate(r.Advantage, 1)
		case g.Tokens[i] > 0:
			b.accumulate(r.Advantage, float64(g.Tokens[i]))
		}
	}
}

func (b *Batch) accumulate(x, weight float64) {
	b.weight += weight
	delta := x - b.mean
	b.mean += delta * (weight / b.weight)
	b.squares += weight * delta * (x - b.mean)
}

// rescaled reports whether the batch's statistics apply to the rollout.
func (r *Rollout) rescaled() bool { return r.Kept && !r.pinned }

func (b *Batch) finish(g Group, result *Result) {
	if b.e.whiten || b.e.batchScale {
		shift, scale := b.standardisation()
		for i := range result.Rollouts {
			switch r := &result.Rollouts[i]; {
			case b.e.whiten && !b.e.trl && g.Tokens[i] == 0:
				// It had no weight in the variance, which may be far too small for it.
				r.Advantage = 0
			case r.rescaled():
				r.Advantage = (r.Advantage-shift)*scale + 0
			}
		}
	}
	if b.e.balanced {
		b.verdicts.balance(g, result)
	}
	placeFailers(g, result)
	if b.e.passByReward || b.e.clip != nil {
		b.e.flag(g, result)
	}
	if b.e.clip != nil {
		b.e.clip.apply(result)
	}
	if g.Steps != nil {
		b.e.stepwise(g, result)
	}
}

// standardisation returns what to subtract from each advantage, and then
// what to multiply it by.
func (b *Batch) standardisation() (shift, scale float64) {
	if b.weight <= 1 {
		return 0, 0
	}
	variance := b.squares / (b.weight - 1)
	switch {
	case b.e.batchScale:
		return 0, 1 / (math.Sqrt(variance) + b.e.eps)
	case b.e.trl:
		return b.mean, 1 / (math.Sqrt(variance) + b.e.eps)
	}
	return b.mean, 1 / math.Sqrt(variance+1e-8)
}

// placeFailers comes after whitening, which could otherwise lift a rollout
// that failed a gate above zero.
func placeFailers(g Group, result *Result) {
	if g.Status == nil {
		return
	}
	var lowestAdvantage, lowestReward, margin float64
	for i, r := range result.Rollouts {
		if g.Status[i] == Passed {
			margin = 1
		}
		if r.compared {
			lowestAdvantage = min(lowestAdvantage, r.Advantage)
			lowestReward = min(lowestReward, r.Reward)
		}
	}
	for i, status := range g.Status {
		if status == Failed {
			result.Rollouts[i] = Rollout{Advantage: lowestAdvantage - margin, Reward: lowestReward, Kept: true}
			result.Silent = result.Silent && margin == 0
		}
	}
}
