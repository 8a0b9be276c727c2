package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/recorded"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/weighting"
)

// A weigher is a recipe's `weighting`: what happens to the reward matrix
// before the estimator sees it.
type weigher struct {
	names []string // of the matrix's columns
	// frozen has the reference and the recipe's own weights.
	frozen *assay.Weighting
	// unusable says why frozen is nil. Only a replay gets this far without a
	// reference, as the stored weights may do.
	unusable error

	adaptive    bool
	method      weighting.Method
	options     advantage.Options
	minRollouts int
	updateWhen  *condition // nil for always
	states      States
}

func (b *builder) buildWeigher(node settings.Node, keys weightingKeys, options advantage.Options) (err error) {
	if b.opts.Calibrating {
		return nil
	}
	b.warnOfIdleKeys(node, keys)
	if !node.Present() {
		return nil
	}
	if keys.Reference == "" {
		return node.Get("reference").Errorf("required; name the file that `assay calibrate` writes")
	}
	w := &weigher{
		adaptive: keys.Adaptive, options: options, minRollouts: keys.MinRollouts,
		method: weighting.Method{Alpha: keys.Alpha, Beta: keys.Beta, Gamma: keys.Gamma, Floor: keys.Floor, Rate: keys.Rate},
	}
	if keys.UpdateWhen != "" {
		if w.updateWhen, err = compileCondition(keys.UpdateWhen); err != nil {
			return node.Get("update_when").Locate(err)
		}
	}
	if w.states = b.opts.States; w.states == nil || b.opts.DryRun {
		w.states = new(memoryStates)
	}
	gates := map[string]*float64{}
	for _, c := range b.columns {
		if c.gate {
			gates[c.name] = c.scorer.threshold
			continue
		}
		w.names = append(w.names, c.name)
		w.method.Rewards = append(w.method.Rewards, weighting.Reward{Weight: c.weight, Target: c.target, Risk: c.risk})
	}
	if len(w.names) == 0 {
		return node.Errorf("every reward is a gate, so there is nothing to weigh")
	}
	b.weigher = w

	weights, err := b.readReference(keys.Reference)
	if err != nil {
		if err = node.Get("reference").Locate(err); !b.replay {
			return err
		}
		w.unusable = recipeError(b.name, err)
		return nil
	}
	// All that decides the weights, but for the scores.
	id := fingerprint([]any{w.names, weights, w.adaptive, w.method, w.minRollouts, keys.UpdateWhen, gates, b.truncated == "mask"})
	w.frozen = &assay.Weighting{ID: id, Rewards: weights}
	return nil
}

func (b *builder) warnOfIdleKeys(node settings.Node, keys weightingKeys) {
	if keys.Adaptive {
		return
	}
	entries, _ := node.Entries()
	for _, entry := range entries {
		if entry.Key != "reference" && entry.Key != "adaptive" {
			b.warn("weighting.%s has no effect without `adaptive: true`.", entry.Key)
		}
	}
	for _, c := range b.columns {
		if c.target != 1 || c.risk != 1 {
			b.warn("The goal and risk of %s have no effect without `adaptive: true` under weighting.", c.name)
		}
	}
	if node.Present() && b.estimator.Decoupled() {
		b.warn("The estimator standardises each reward again within its group, so the frozen reference shapes `reward` but hardly the advantage. " +
			"Use a summing estimator, such as grpo.")
	}
}

// readReference returns each column's part of a reference file, having checked that it fits.
func (b *builder) readReference(file string) (map[string]assay.Weight, error) {
	path := reward.Path(b.dir, file)
	remedy := fmt.Sprintf("write it with `assay calibrate ROLLOUTS --recipe %s -o %s`", b.name, path)
	text, err := readRecipe(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s; %s", path, remedy)
	} else if err != nil {
		return nil, err
	}
	reference, err := weighting.ParseReference(text)
	if err != nil {
		// It must not pass for a fault at that line of the recipe.
		if located, ok := errors.AsType[*settings.Error](err); ok && located.Line > 0 {
			path = fmt.Sprintf("%s:%d", path, located.Line)
		}
		return nil, fmt.Errorf("%s: %s; %s", path, err.Error(), remedy)
	}
	weights := map[string]assay.Weight{}
	for _, c := range b.columns {
		frozen, known := reference[c.name]
		switch {
		case c.gate:
			continue
		case !known:
			return nil, fmt.Errorf("%s has no reward %s, only %s; %s", path, c.name, strings.Join(slices.Sorted(maps.Keys(reference)), ", "), remedy)
		case !b.sameScorer(c, frozen.Scorer):
			return nil, fmt.Errorf("the settings or the model of %s have changed since %s was frozen (%s, now %s); restore them, or %s",
				c.name, path, frozen.Scorer, c.fingerprint, remedy)
		case frozen.Constant():
			b.warn("The reward %s did not vary in the reference, so its standard deviation is taken as 1.", c.name)
		}
		weights[c.name] = assay.Weight{Mean: frozen.Mean, Std: frozen.Scale(), Weight: c.weight}
	}
	return weights, nil
}

func (b *builder) sameScorer(c *column, frozen string) bool {
	if !b.replay {
		return c.fingerprint == frozen
	}
	// A replay knows no models, and lets `given` stand for any reward.
	frozen, _, _ = strings.Cut(frozen, modelMark)
	return c.fingerprint == frozen || c.scorer.typeName == "given"
}

// normalise puts a sheet's matrix on the reference's scale. The stored result may be nil.
func (w *weigher) normalise(s *sheet, past *recorded.Group) error {
	switch {
	case past != nil && past.Weighting != nil && (past.OwnRecipe || w.frozen != nil && w.frozen.ID == past.Weighting.ID):
		// They may rest on steps that another run recorded, or on who won a race.
		s.weighting, s.settled = past.Weighting, true
	case w.frozen == nil:
		return w.unusable
	default:
		s.weighting = w.frozen
	}
	for k, values := range s.matrix.Rewards {
		frozen := s.weighting.Rewards[w.names[k]]
		for i, x := range values {
			values[i] = weighting.Normalise(x, frozen.Mean, frozen.Std)
		}
	}
	if steps := s.matrix.Steps; steps != nil {
		frozen := s.weighting.Rewards[w.names[steps.Reward]]
		for _, spans := range steps.Spans {
			for k, span := range spans {
				spans[k].Value = weighting.Normalise(span.Value, frozen.Mean, frozen.Std)
			}
		}
	}
	return nil
}

// explain adds the weighting and the normalised values to a sheet's result.
func (w *weigher) explain(result *assay.Result, s *sheet, estimate advantage.Result) {
	result.Weighting = s.weighting
	for i := range result.Rollouts {
		o := &result.Rollouts[i]
		if o.Reward == nil || o.FailedGate != "" {
			continue
		}
		o.Normalised = make(map[string]float64, len(w.names))
		for k, name := range w.names {
			switch score, applies := o.Scores[name]; {
			case !applies:
			case score.Value != nil:
				o.Normalised[name] = s.matrix.Rewards[k][i]
			default:
				frozen := s.weighting.Rewards[name]
				score.Imputed = new(frozen.Mean + frozen.Std*estimate.Imputed[k])
				o.Normalised[name], o.Scores[name] = estimate.Imputed[k], score
			}
		}
	}
}
