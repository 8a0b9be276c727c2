// Package engine turns a recipe into a running pipeline: groups of rollouts
// go in, and rewards, advantages and their evidence come out. The assay command
// and its service run the same code.
//
// [Load] or [New] builds an [Engine]. [Engine.Score] scores groups in memory,
// and [Engine.Stream] scores any number of them in bounded memory; both give
// the same results. Recipes are described in docs/recipes.md.
package engine

import (
	"context"
	"io"
	"iter"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
)

// An Engine scores groups by one recipe. It is safe for concurrent use. Close it
// when done.
type Engine struct{ inner *engine.Engine }

// Load builds an engine from a recipe file or, if there is no such file, from
// the built-in recipe of that name. Files that a recipe names are relative to its
// folder. An error is a [*RecipeError].
func Load(fileOrName string, opts Options) (*Engine, error) {
	return wrap(engine.Load(fileOrName, opts.inner()))
}

// New builds an engine from a recipe in YAML or JSON. Files that it names are
// relative to the working directory. The name is for errors, each a [*RecipeError].
func New(name string, recipe []byte, opts Options) (*Engine, error) {
	return wrap(engine.New(name, recipe, opts.inner()))
}

func wrap(inner *engine.Engine, err error) (*Engine, error) {
	if err != nil {
		return nil, exported(err)
	}
	return &Engine{inner}, nil
}

// Score returns a result for each group, in order, using all cores. The groups
// of one step, or all those without a step, are a batch: whitening spans it, so
// a batch must not be split over several calls.
//
// What cannot be measured is a missing score in the results. An error means that
// nothing more can be scored: the context ended, a sandbox cannot start, a model
// keeps failing or has spent its budget, or an [assay.Scorer] returned one.
func (e *Engine) Score(ctx context.Context, groups []*assay.Group) ([]assay.Result, error) {
	return e.inner.Score(ctx, groups)
}

// Stream is like [Engine.Score] for any number of groups. It writes each
// [assay.Result] as a line of JSON, in order. If the source yields an
// [*assay.RowError], that row gets a line too and the rest go on; any other
// error ends the run.
//
// Memory does not grow with the input. When advantages depend on the batch or
// the weights adapt, no line can be written before the input ends, and they wait
// in a temporary file.
func (e *Engine) Stream(ctx context.Context, source iter.Seq2[*assay.Group, error], w io.Writer) (*assay.Summary, error) {
	return e.inner.Stream(ctx, source, w)
}

// Advantages is like [Engine.Score], but scores nothing: each reward's value
// is the one under its name in [assay.Rollout.Rewards]. A reward with `when`
// or `needs` applies to a group if any rollout names it. Values have no spans,
// so the results have no span advantages.
func (e *Engine) Advantages(ctx context.Context, groups []*assay.Group) ([]assay.Result, error) {
	return e.inner.Advantages(ctx, groups)
}

// A Reward describes one of a recipe's rewards.
type Reward struct {
	// Name is its key under `rewards`, and in [assay.Outcome.Scores].
	Name string
	// Type is its kind, such as "math".
	Type string
	// Weight is what it is multiplied by, unless it is a Gate: a requirement
	// whose failers rank below all that pass.
	Weight float64
	Gate   bool
	// Groupwise says that it compares rollouts, so its score for one alone means nothing.
	Groupwise bool
}

// Rewards returns the recipe's rewards, in its order.
func (e *Engine) Rewards() []Reward {
	var all []Reward
	for _, r := range e.inner.Rewards() {
		all = append(all, Reward{Name: r.Name, Type: r.Type, Weight: r.Weight, Gate: r.Gate, Groupwise: r.Groupwise})
	}
	return all
}

// Usage says what each of the recipe's models has been asked so far, also after an error.
func (e *Engine) Usage() []assay.ModelSummary { return e.inner.Usage() }

// Close stops the processes that the engine started: sandboxes, Python workers
// and local model servers.
func (e *Engine) Close() error { return e.inner.Close() }
