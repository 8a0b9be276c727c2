package engine

import (
	"context"
	"io"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
)

// Options connect an engine to the program around it. The zero value is ready to use.
type Options struct {
	// Types adds reward types by name. A recipe uses one as {type: NAME}, with
	// the keys that every reward takes. It replaces a built-in type of that name.
	Types map[string]assay.Scorer
	// Cache keeps models' replies, so that none is paid for twice.
	Cache Cache
	// States keeps adaptive weights. Without it they last as long as the engine.
	States States
	// Run names the run. Engines of one name share the replies of a model with
	// `cache: step` if they have one Cache, and their weights if they have one States.
	Run string
	// Log receives news for people, such as a download or an outage.
	Log io.Writer
	// Warn is given, before [Engine.Score] or [Engine.Advantages] returns, each of
	// the [assay.Summary.Warnings] about its groups, such as that many scores are missing.
	Warn func(warning string)
	// Progress is called, from any goroutine, as each group has been scored.
	Progress func(rollouts int)
	// DryRun contacts no server, runs no code and adds nothing to Cache or States.
	// [Engine.Usage] then counts the calls that a run would make, and the scores are arbitrary.
	DryRun bool
	// AllowUnconfined runs model-written code with the user's own rights where no sandbox works.
	AllowUnconfined bool
}

func (o Options) inner() engine.Options {
	return engine.Options{
		Types: o.Types, Cache: o.Cache, States: o.States, Run: o.Run, Log: o.Log, Warn: o.Warn,
		Progress: o.Progress, DryRun: o.DryRun, AllowUnconfined: o.AllowUnconfined,
	}
}

// A Cache keeps validated replies, which are opaque, under a hash of their
// request. Calls may overlap, and an error from one ends the run.
type Cache interface {
	// Get returns what was put under a key. Finding nothing is no error.
	Get(ctx context.Context, key [32]byte) (reply []byte, found bool, err error)
	// Put keeps a reply.
	Put(ctx context.Context, key [32]byte, reply []byte) error
}

// States keeps a recipe's adaptive weights, which are opaque, by run and step, so
// that they survive a restart and are shared between processes. Calls may overlap.
type States interface {
	// State returns the run's state with the greatest step up to this one, or nil.
	State(ctx context.Context, run string, step int64) ([]byte, error)
	// AdvanceState does nothing if the run has a state at this step or a later
	// one. Otherwise it stores what next makes of the run's latest state, which
	// may be nil. It is atomic, and may call next more than once.
	AdvanceState(ctx context.Context, run string, step int64, next func(latest []byte) ([]byte, error)) error
}
