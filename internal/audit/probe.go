package audit

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/engine"
)

// probeSize is how many subjects are probed at a time.
const probeSize = 256

// probe finds which of the user's own rewards check the task: those that an
// empty reply lowers. The bar lies halfway down the largest such fall, so that
// a little credit for form does not pass for a right answer.
func (r *recipe) probe(ctx context.Context, e *engine.Engine, subjects []*subject) error {
	if !slices.ContainsFunc(r.rewards, column.custom) {
		return nil
	}
	falls := make([]float64, len(r.rewards))
	for some := range slices.Chunk(subjects, probeSize) {
		var trials []*trial
		for _, s := range some {
			trials = append(trials, s.trials([]Hack{{Kind: Evasion, forms: empty}})...)
		}
		if err := score(ctx, e, trials, r.groupwise); err != nil {
			return err
		}
		for _, t := range trials {
			for i, c := range r.rewards {
				was, is := t.before.Scores[c.Name].Value, t.after.Scores[c.Name].Value
				if c.custom() && was != nil && is != nil && *was-*is > falls[i]+tolerance {
					falls[i], r.rewards[i].bar = *was-*is, new((*was+*is)/2)
				}
			}
		}
	}
	return nil
}
