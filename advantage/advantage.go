// Package advantage turns the rewards of groups of rollouts into advantages:
// GRPO, Dr. GRPO, RLOO, the REINFORCE++ baseline, DAPO, GDPO, GD²PO and BRPO,
// each with the constants of either verl or TRL.
//
// It departs from those trainers where they return noise or fail:
//
//   - A reward that is constant over a group contributes exactly 0. In float32,
//     eight rewards of 0.7 standardise to +0.056 each, which GD²PO would take
//     for a conflict.
//   - A missing reward is no penalty and spoils no other rollout.
//   - Whitening a batch of one token gives 0.
//   - Gates, which the trainers lack, are described at [Status].
//
// On request it adds what other losses need: pass flags, a [Clip] for each
// rollout, and advantages for its [Steps].
package advantage

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay"
)

// MaxMagnitude bounds rewards and weights, so that no sum of squares overflows.
const MaxMagnitude = 1e50

// A Group holds the rewards of the rollouts for one prompt.
type Group struct {
	// Rewards is indexed [reward][rollout]. NaN is a missing value. A reward
	// that does not apply to this group is empty.
	Rewards [][]float64
	// Tokens is the length of each rollout, and sets the size of the group.
	Tokens []int
	// Status has an entry for each rollout, or is nil when all have Passed.
	Status []Status
	// Verdicts is for [Options.BalancePositions], when the policy judges pairs. It
	// has the response that each rollout preferred: 1, 2, or 0 for a tie or a reply
	// that cannot be read. It may be nil.
	Verdicts []int
	// Pass is for [Options.UsePass]. It has the value that decides whether each
	// rollout passed. NaN is a missing value, and it is empty if the group has none.
	Pass []float64
	// Steps, if not nil, ask for [Result.Spans].
	Steps *Steps
}

// A Status says whether a rollout takes part in its group's comparison.
type Status uint8

const (
	// Passed rollouts are compared with each other. One that has no reward at
	// all counts as Excluded. One whose rivals all Failed gets 0.
	Passed Status = iota
	// Failed rollouts broke a gate. They are always kept, and their advantage
	// is 1 below both zero and the lowest in the group. If none Passed, it is 0.
	Failed
	// Excluded rollouts stay out of every statistic and get 0.
	Excluded
)

// A Result holds a group's advantages and the steps that led to them.
type Result struct {
	// Rollouts are in the order of [Group.Tokens].
	Rollouts []Rollout
	// Z is each reward standardised within the group, before weights, indexed
	// [reward][rollout]. It is nil under estimators that add rewards up first.
	Z [][]float64
	// Imputed is, for each reward, what stood in for its missing values in
	// [Rollout.Reward]: its mean in the group, or 0 in TRL's convention.
	Imputed []float64
	// Kappa is the share of compared rollouts that GD²PO kept, by which it
	// scales the group. It is NaN under other estimators.
	Kappa float64
	// Silent reports that every advantage was 0 before whitening: the group
	// teaches nothing.
	Silent bool

	// Passed is set under [Options.UsePass] or [Options.Clip]. A rollout that
	// Failed a gate did not pass. Its entry is nil if it is Excluded, or if a value
	// that would decide is missing. PassRate is the share of the others that
	// passed, or nil if there are none.
	Passed   []*bool
	PassRate *float64
	// Clips has an entry for each rollout under [Options.Clip].
	Clips []Clip
	// Spans is set for a group with Steps. It divides the whole text of each
	// rollout into spans, whose values are advantages. An entry is nil if the
	// rollout is not Kept or the steps' reward is missing.
	Spans [][]assay.Span
}

// A Rollout is the part of a [Result] for one rollout.
type Rollout struct {
	// Advantage is the number that the trainer puts on each response token.
	Advantage float64
	// Reward is the weighted sum of the rewards, or NaN when there are none.
	// For a Failed rollout it is 0, or the group's lowest if that is less.
	Reward float64
	// Penalty is DAPO's overlong penalty, 0 or less. Reward leaves it out.
	Penalty float64
	// SNR is |Σ a| / Σ |a| over the weighted standardised rewards a.
	SNR float64
	// Conflict reports that some a are positive and some negative.
	Conflict bool
	// Kept is false for a rollout that was masked, filtered or excluded.
	Kept bool

	compared bool // it Passed and has a reward
	pinned   bool // whitening must leave it at 0
}

// Estimate returns the results for one whole batch. Whitened advantages depend
// on every group, so a batch must not be split over several calls.
func (e *Estimator) Estimate(groups []Group) ([]Result, error) {
	batch, w := e.NewBatch(), e.newWorkspace(groups...)
	results := make([]Result, len(groups))
	for i, g := range groups {
		if err := e.check(g); err != nil {
			return nil, fmt.Errorf("group %d: %w", i, err)
		}
		results[i] = e.withinGroup(g, w)
		batch.observe(g, results[i])
	}
	for i, g := range groups {
		batch.finish(g, &results[i])
	}
	return results, nil
}

func (e *Estimator) check(g Group) error {
	n := len(g.Tokens)
	if len(g.Rewards) != len(e.weights) {
		return fmt.Errorf("%d rewards for %d weights", len(g.Rewards), len(e.weights))
	}
	if g.Status != nil && len(g.Status) != n {
		return fmt.Errorf("%d statuses for %d lengths", len(g.Status), n)
	}
	if slices.ContainsFunc(g.Status, func(s Status) bool { return s > Excluded }) {
		return errors.New("want each status to be Passed, Failed or Excluded")
	}
	if g.Verdicts != nil && (len(g.Verdicts) != n || slices.ContainsFunc(g.Verdicts, func(v int) bool { return v < 0 || v > 2 })) {
		return fmt.Errorf("want %d verdicts, each 0, 1 or 2", n)
	}
	if len(g.Pass) > 0 && len(g.Pass) != n {
		return fmt.Errorf("%d values to pass by for %d lengths", len(g.Pass), n)
	}
	if g.Steps != nil {
		if err := g.Steps.check(g); err != nil {
			return err
		}
	}
	for i, tokens := range g.Tokens {
		if tokens < 0 {
			return fmt.Errorf("rollout %d has %d tokens", i, tokens)
		}
	}
	for k, values := range g.Rewards {
		if len(values) > 0 && len(values) != n {
			return fmt.Errorf("reward %d has %d values for %d lengths", k, len(values), n)
		}
		for i, r := range values {
			if math.Abs(r) > MaxMagnitude {
				return fmt.Errorf("reward %d of rollout %d is %v; give NaN for a missing value", k, i, r)
			}
		}
	}
	return nil
}

func (g *Group) status(i int) Status {
	if g.Status == nil {
		return Passed
	}
	return g.Status[i]
}
