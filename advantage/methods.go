package advantage

import "math"

// centred leaves the sums as they are: R − mean for Dr. GRPO and the
// REINFORCE++ baseline, Σ w·z for GDPO.
func (*Estimator) centred(*tally) {}

// grpo is (R − mean) / (std + eps). A batch's std is known only later.
func (e *Estimator) grpo(t *tally) {
	if !e.batchScale {
		t.scale(1 / (t.std() + e.eps))
	}
}

// rloo is R minus the mean of the others, which is n/(n − 1) · (R − mean).
// A rollout with no others has no baseline.
func (*Estimator) rloo(t *tally) {
	if t.n > 1 {
		t.scale(float64(t.n) / float64(t.n-1))
	} else if !t.raw {
		t.pin()
	}
}

// dapo adds the overlong penalty, drops a group whose rewards are all equal,
// and applies grpo to the rest.
func (e *Estimator) dapo(t *tally) {
	flat := t.std() == 0
	penalties := make([]float64, len(t.Rollouts))
	for i, tokens := range t.tokens {
		excess := float64(tokens-(e.maxLength-e.buffer)) / float64(e.buffer)
		if e.trl {
			excess = min(excess, 1)
		}
		if excess > 0 {
			penalties[i] = -excess * e.penaltyFactor
		}
	}
	mean, std, _ := t.spread(penalties)
	if t.raw {
		mean = 0
	}
	for i := range t.Rollouts {
		if r := &t.Rollouts[i]; r.compared {
			r.Penalty = penalties[i]
			r.Advantage += r.Penalty - mean
		}
	}
	if std > 0 {
		t.size += math.Abs(mean) + std
		t.level()
	}
	if e.filterShaped {
		flat = t.std() == 0
	}
	if flat && t.n > 1 {
		t.mask(func(*Rollout) bool { return true })
	}
	e.grpo(t)
}

// brpo passes through wins and losses against a reference rollout, which are
// already relative. It drops a group that mostly won or mostly lost, since the
// reference was then an outlier.
func (e *Estimator) brpo(t *tally) {
	var sum float64
	for i := range t.Rollouts {
		if r := &t.Rollouts[i]; r.compared {
			r.Advantage = r.Reward
			sum += r.Reward
		}
	}
	if t.n < 2 || math.Abs(sum) > math.Abs(e.weights[0])*e.maxImbalance*float64(t.n)+deadZone {
		t.mask(func(*Rollout) bool { return true })
	}
}

// gd2poHard masks every rollout in conflict, and scales the group by the share kept.
func (*Estimator) gd2poHard(t *tally) {
	t.Kappa = t.mask(func(r *Rollout) bool { return r.Conflict })
	t.scale(t.Kappa)
}

// gd2poSNR is like gd2poHard, but keeps a conflict that one side clearly wins.
func (e *Estimator) gd2poSNR(t *tally) {
	t.Kappa = t.mask(func(r *Rollout) bool { return r.Conflict && r.SNR < e.tau })
	t.scale(t.Kappa)
}

// mask drops rollouts and returns the share of the compared ones that remain.
func (t *tally) mask(drop func(*Rollout) bool) float64 {
	kept := 0
	for i := range t.Rollouts {
		if r := &t.Rollouts[i]; !r.compared || drop(r) {
			r.Kept, r.Advantage = false, 0
		} else {
			kept++
		}
	}
	return float64(kept) / float64(max(t.n, 1))
}
