// Package engine turns a recipe into a running pipeline: groups of rollouts
// go in, and rewards, advantages and their evidence come out.
//
// [Load] or [New] builds an [Engine]. [Engine.Score] scores groups in memory,
// and [Engine.Stream] scores any number of them in bounded memory; both give
// the same results. Recipes are described in docs/recipes.md.
package engine

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/served"
)

// Options connect an engine to the program around it. The zero value is ready to use.
type Options struct {
	// Types adds reward types by name. A recipe uses one as {type: NAME}, with
	// the keys that every reward takes. It replaces a built-in type of that name.
	Types map[string]assay.Scorer
	// Cache keeps models' replies, so that none is paid for twice.
	Cache Cache
	// Run names the run, for models with `cache: step` and for adaptive weights.
	// Engines with one name and one Cache share both.
	Run string
	// Log receives news for people, such as a download or an outage.
	Log io.Writer
	// Progress is called, from any goroutine, as each group has been scored.
	Progress func(rollouts int)
	// DryRun contacts no server, runs no code and adds nothing to the cache. The
	// summary then counts the calls that a run would make, and the scores are arbitrary.
	DryRun bool
	// AllowUnconfined runs model-written code with the user's own rights where no sandbox works.
	AllowUnconfined bool
}

// A Cache keeps validated replies under a hash of their request. Calls may overlap.
// It may also implement [States].
type Cache interface {
	Get(ctx context.Context, key [32]byte) (reply []byte, found bool, err error)
	Put(ctx context.Context, key [32]byte, reply []byte) error
}

// An Engine scores groups by one recipe. It is safe for concurrent use. Close it
// when done.
type Engine struct {
	recipe   []byte
	run      string
	progress func(rollouts int) // may be nil
	kit      *kit.Kit
	borrowed bool // the kit is someone else's to close
	// scalar has the reward of each model that gives numbers and not chat.
	scalar     map[*kit.Model]assay.Scorer
	resources  []resource
	queues     []queue
	columns    []*column // in the recipe's order
	order      []*column // in the order of scoring
	lastGate   *column   // in that order, or nil
	weigher    *weigher  // nil without `weighting`
	estimator  *advantage.Estimator
	objectives Objectives
	// passColumn and spanColumn are the rewards that the objectives name, or nil.
	passColumn, spanColumn *column
	// arithmetic is the same recipe with every reward given.
	arithmetic *Engine

	replay         bool
	prefilled      bool
	truncated      string
	needsReference bool
	warnings       []string
}

// Recipe returns the text that the engine was built from.
func (e *Engine) Recipe() []byte { return slices.Clone(e.recipe) }

// NeedsReference reports whether a reward cannot do without [assay.Group.Reference].
func (e *Engine) NeedsReference() bool { return e.needsReference }

// Score returns a result for each group, in order, using all cores. The groups
// of one step, or all those without a step, are a batch: whitening spans it.
func (e *Engine) Score(ctx context.Context, groups []*assay.Group) ([]assay.Result, error) {
	sheets, err := e.scoreAll(ctx, groups)
	if err != nil {
		return nil, err
	}
	batches := e.newBatches()
	if e.adaptive() {
		for _, s := range sheets {
			batches.observe(s)
		}
		if err := batches.settle(ctx); err != nil {
			return nil, err
		}
	}
	for _, s := range sheets {
		batch := batches.of(s.group.Step)
		s.weighting = cmp.Or(batch.weighting, s.weighting)
		if err := batch.Add(s.matrix); err != nil {
			return nil, err
		}
	}
	var t *tally
	request := served.From(ctx)
	if request != nil && request.Warn != nil {
		t = e.newTally()
	}
	results := make([]assay.Result, len(sheets))
	for i, s := range sheets {
		estimate, err := batches.of(s.group.Step).Result(s.matrix)
		if err != nil {
			return nil, err
		}
		if results[i] = e.result(s, estimate); t != nil {
			t.addScores(s)
			t.addEstimate(estimate)
		}
	}
	if t != nil {
		for _, warning := range t.servedWarnings(batches) {
			request.Warn(warning)
		}
	}
	return results, nil
}

func (e *Engine) scoreAll(ctx context.Context, groups []*assay.Group) (sheets []*sheet, err error) {
	// A trainer may send thousands of these a second, and one group needs no pipeline.
	if len(groups) == 1 {
		if err := cmp.Or(ctx.Err(), e.start(ctx)); err != nil {
			return nil, err
		}
		s, err := e.score(ctx, groups[0])
		return []*sheet{s}, err
	}
	source := func(yield func(*assay.Group, error) bool) {
		for _, g := range groups {
			if !yield(g, nil) {
				return
			}
		}
	}
	err = inOrder(ctx, e, source, func(ctx context.Context, g *assay.Group, _ *assay.RowError) (*sheet, error) {
		return e.score(ctx, g)
	}, func(s *sheet) error {
		sheets = append(sheets, s)
		return nil
	})
	return sheets, err
}
