// Package engine turns a recipe into a running pipeline. The public package of
// the same name is the part of it that is promised; the command and the service
// use the rest too.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/served"
)

// Options connect an engine to the program around it. The zero value is ready to use.
type Options struct {
	// The public package documents these.
	Types           map[string]assay.Scorer
	Cache           llm.Cache
	States          States
	Run             string
	Log             io.Writer
	Warn            func(warning string)
	Progress        func(rollouts int)
	DryRun          bool
	AllowUnconfined bool

	// Kit lends the engine its models and sandbox, which it then does not close.
	// The kit's own options stand in for Cache and AllowUnconfined.
	Kit *kit.Kit
	// Adjust may change each reward's settings before it is built.
	Adjust func(name string, s reward.Settings)
	// Replay builds no reward, model or sandbox, so none need be present. Each
	// reward's value is read from the rollout, as if its type were given.
	Replay bool
	// Calibrating leaves out the recipe's `weighting`, whose reference is yet to be made.
	Calibrating bool
}

// An Engine scores groups by one recipe. It is safe for concurrent use. Close it
// when done.
type Engine struct {
	recipe    []byte
	run       string
	progress  func(rollouts int) // may be nil
	onWarning func(string)       // may be nil
	kit       *kit.Kit
	borrowed  bool // the kit is someone else's to close
	// scalar has the reward of each model that gives numbers and not chat.
	scalar     map[*kit.Model]assay.Scorer
	resources  []resource
	owned      []io.Closer // by rewards, which need no starting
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

// Usage says what each model has been asked so far, also after a failed run.
func (e *Engine) Usage() []assay.ModelSummary { return e.kit.Usage() }

// NeedsReference reports whether a reward cannot do without [assay.Group.Reference].
func (e *Engine) NeedsReference() bool { return e.needsReference }

// Score returns a result for each group, in order. The groups of one step, or
// all those without a step, are a batch.
func (e *Engine) Score(ctx context.Context, groups []*assay.Group) ([]assay.Result, error) {
	if i := slices.Index(groups, nil); i >= 0 {
		return nil, fmt.Errorf("group %d is nil", i)
	}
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
	warn := e.onWarning
	if request := served.From(ctx); request != nil {
		warn = request.Warn
	}
	if warn != nil {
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
		for _, warning := range t.batchWarnings(batches) {
			warn(warning)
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
