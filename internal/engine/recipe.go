package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// A RecipeError is a fault in a recipe, or a recipe that cannot be found.
type RecipeError struct {
	// Recipe is the file or name, and Line the line in it, or 0.
	Recipe string
	Line   int
	// Problem names the key, what was found and what to try.
	Problem string
}

func (e *RecipeError) Error() string {
	if e.Line == 0 {
		return e.Recipe + ": " + e.Problem
	}
	return fmt.Sprintf("%s:%d: %s", e.Recipe, e.Line, e.Problem)
}

// New builds an engine from a recipe in YAML or JSON. The name is for errors,
// which are of type [*RecipeError].
// Files that it names are relative to the working directory.
func New(name string, recipe []byte, opts Options) (*Engine, error) {
	return newEngine(name, "", recipe, opts)
}

func newEngine(name, dir string, recipe []byte, opts Options) (*Engine, error) {
	b := builder{name: name, dir: dir, opts: opts, types: slices.Clone(rewardTypes), Engine: &Engine{
		recipe: recipe, run: opts.Run, progress: opts.Progress, onWarning: opts.Warn, replay: opts.Replay,
		kit: opts.Kit, borrowed: opts.Kit != nil, scalar: map[*kit.Model]assay.Scorer{},
	}}
	if !b.borrowed {
		b.kit = kit.New(kit.Options{Cache: opts.Cache, Log: opts.Log, DryRun: opts.DryRun, AllowUnconfined: opts.AllowUnconfined})
	}
	for _, typeName := range slices.Sorted(maps.Keys(opts.Types)) {
		own := func() reward.Settings { return &supplied{opts.Types[typeName]} }
		b.types = slices.Insert(b.types, 0, rewardType{name: typeName, settings: own, traits: judgesAnswer})
	}
	if err := b.build(recipe); err != nil {
		return nil, recipeError(name, err)
	}
	for _, m := range b.kit.Models() {
		b.queues = append(b.queues, m)
	}
	b.arithmetic = b.withGivenRewards()
	return b.Engine, nil
}

// A builder assembles an Engine.
type builder struct {
	*Engine
	name  string
	opts  Options
	dir   string
	seed  int
	types []rewardType
}

func recipeError(name string, err error) error {
	failure := &RecipeError{Recipe: name, Problem: err.Error()}
	if located, ok := errors.AsType[*settings.Error](err); ok {
		failure.Line = located.Line
	}
	return failure
}

func (b *builder) warn(format string, args ...any) {
	b.warnings = append(b.warnings, fmt.Sprintf(format, args...))
}

func (b *builder) build(recipe []byte) error {
	root, err := settings.Parse(recipe)
	if err != nil {
		return err
	}
	var keys recipeKeys
	if err := cmp.Or(root.Decode(&keys), kit.CheckKeys(root)); err != nil {
		return err
	}
	b.prefilled, b.truncated = keys.Thinking == "prefilled", keys.Truncated
	b.seed = keys.Seed
	b.objectives = Objectives{keys.Advantage.PassReward, keys.Advantage.Clip, keys.Advantage.SpanReward, keys.Advantage.BalancePositions}
	if !b.replay {
		if err := b.kit.Stock(root, b.dir); err != nil {
			return err
		}
	}

	entries, err := keys.Rewards.Entries()
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return keys.Rewards.Errorf("name at least one reward, as in {correct: {type: math}}")
	}
	var weights []float64
	for _, entry := range entries {
		c, err := b.column(entry)
		if err != nil {
			return err
		}
		if b.columns = append(b.columns, c); !c.gate {
			weights = append(weights, c.weight)
		}
	}
	if err := b.schedule(entries); err != nil {
		return err
	}
	if err := b.buildEstimator(root.Get("advantage"), keys.Advantage, weights); err != nil {
		return err
	}
	return b.buildWeigher(root.Get("weighting"), keys.Weighting, keys.Advantage.options())
}

func (b *builder) buildEstimator(node settings.Node, keys advantageKeys, weights []float64) (err error) {
	for _, key := range slices.Sorted(maps.Keys(estimatorOf)) {
		if node.Get(key).Present() && keys.Estimator != estimatorOf[key] {
			b.warn("advantage.%s has no effect: only the estimator %s reads it.", key, estimatorOf[key])
		}
	}
	if keys.BalancePositions && !slices.ContainsFunc(b.columns, func(c *column) bool { return c.hasVerdicts }) {
		b.warn("advantage.balance_positions has no effect: no reward is of the type %s.", typesWith(givesVerdicts))
	}
	if tau := *keys.Tau; tau < 0 || tau > 1 {
		b.warn("advantage.tau is %v, and is clamped to between 0 and 1.", tau)
	}
	if b.estimator, err = advantage.New(keys.options(), weights); err != nil {
		return node.Locate(err)
	}
	return b.buildObjectives(node, keys, weights)
}
