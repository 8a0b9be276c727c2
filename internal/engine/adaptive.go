package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/served"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/weighting"
)

// evaluationSuffixes end the names that trainers' adapters give to a run's evaluation.
var evaluationSuffixes = []string{"-eval", "-validation"}

// adaptive reports whether a group's weights depend on its batch.
func (e *Engine) adaptive() bool { return e.weigher != nil && e.weigher.adaptive }

// observe counts a sheet towards its batch's weights.
func (b *batches) observe(s *sheet) {
	w, batch := b.engine.weigher, b.of(s.group.Step)
	if s.settled {
		batch.weighting = s.weighting
		return
	}
	if w.updateWhen != nil {
		if holds, _, _ := w.updateWhen.holds(s.group); !holds {
			return
		}
	}
	if batch.seen == nil {
		batch.seen = w.method.NewBatch()
	}
	for i, status := range s.matrix.Status {
		if status == advantage.Passed {
			batch.seen.Add(s.matrix.Rewards, i)
		}
	}
}

// settle gives every batch its weights, step by step, once all sheets have been
// observed. Groups without a step come last, so that a second run finds for
// them the weights that the first did.
func (b *batches) settle(ctx context.Context) error {
	w, run := b.engine.weigher, b.engine.run
	request := served.From(ctx)
	if request != nil {
		run = request.Name
	}
	training := true
	for _, suffix := range evaluationSuffixes {
		if name, ok := strings.CutSuffix(run, suffix); ok && training {
			run, training = name, false
		}
	}
	training = training && (request == nil || !request.Unrecorded)
	settle := func(batch *batch, step int64, mayUpdate bool) error {
		if batch.weighting == nil {
			var factors []weighting.Factors
			if mayUpdate && batch.seen != nil && batch.seen.Rollouts >= w.minRollouts {
				factors = batch.seen.Factors()
			}
			if factors != nil && request != nil && request.Name == "" {
				return served.ErrUnnamed
			}
			state, err := w.stateAt(ctx, run, step, factors)
			if err != nil {
				return fmt.Errorf("adaptive weights: %w", err)
			}
			batch.weighting, batch.seen = w.evidence(state), nil
			b.overtaken += stats.Count(factors != nil && !slices.Equal(factors, state.Factors))
		}
		weights := make([]float64, len(w.names))
		for k, name := range w.names {
			weights[k] = batch.weighting.Rewards[name].Weight
		}
		estimator, err := advantage.New(w.options, weights)
		if err == nil {
			batch.Batch, b.latest = estimator.NewBatch(), batch.weighting
		}
		return err
	}
	for _, step := range slices.Sorted(maps.Keys(b.byStep)) {
		if err := settle(b.byStep[step], step, training); err != nil {
			return err
		}
	}
	if b.stepless == nil {
		return nil
	}
	return settle(b.stepless, math.MaxInt64, false)
}

// stateAt returns the state in force at a step. With factors, it first moves
// the weights, unless the run has already reached that step.
func (w *weigher) stateAt(ctx context.Context, run string, step int64, factors []weighting.Factors) (weighting.State, error) {
	run += "@" + w.frozen.ID
	if factors != nil {
		err := w.states.AdvanceState(ctx, run, step, func(latest []byte) ([]byte, error) {
			last, err := w.decode(latest)
			if err != nil {
				return nil, err
			}
			return json.Marshal(w.method.Next(last, step, factors))
		})
		if err != nil {
			return weighting.State{}, err
		}
	}
	text, err := w.states.State(ctx, run, step)
	if err != nil {
		return weighting.State{}, err
	}
	return w.decode(text)
}

func (w *weigher) decode(text []byte) (s weighting.State, err error) {
	if text == nil {
		return w.method.Start(), nil
	}
	if n := len(w.names); json.Unmarshal(text, &s) != nil || len(s.Shares) != n || len(s.Needs) != n || len(s.Factors) != n {
		return s, errors.New("the stored state is damaged; start again under another run's name")
	}
	return s, nil
}

// evidence returns a state as results show it.
func (w *weigher) evidence(s weighting.State) *assay.Weighting {
	shown := &assay.Weighting{ID: w.frozen.ID, Step: s.Step, Rewards: make(map[string]assay.Weight, len(w.names))}
	for k, name := range w.names {
		weight := w.frozen.Rewards[name]
		weight.Weight *= s.Shares[k]
		if f := s.Factors[k]; f.Seen {
			weight.Weakness, weight.Risk, weight.Redundancy = &f.Weakness, &f.Risk, &f.Redundancy
		}
		shown.Rewards[name] = weight
	}
	return shown
}
