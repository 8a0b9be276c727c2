package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/store"
)

// A recording is a run's use of the store. It is the engine's cache from the
// start, but opens the store only once the recipe and the input are known to
// be good, so that a mistyped command leaves nothing behind.
type recording struct {
	store *store.Store    // nil without one
	run   *store.Recorder // nil in a dry run too
}

func (r *recording) Get(ctx context.Context, key [32]byte) ([]byte, bool, error) {
	if r.store == nil {
		return nil, false, nil
	}
	return r.store.Get(ctx, key)
}

func (r *recording) Put(ctx context.Context, key [32]byte, reply []byte) error {
	if r.store == nil {
		return nil
	}
	return r.store.Put(ctx, key, reply)
}

// begin opens the store, and returns where results are to go.
func (r *recording) begin(ctx context.Context, c *scoreCommand, e *engine.Engine, results io.Writer) (_ io.Writer, err error) {
	switch {
	case c.Store == "none":
		return results, nil
	case c.DryRun:
		if r.store, err = store.OpenExisting(ctx, c.Store); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return results, err
	}
	if r.store, err = store.Open(ctx, c.Store); err != nil {
		return nil, err
	}
	stem, _, _ := strings.Cut(filepath.Base(c.Input), ".")
	name := cmp.Or(c.Name, stem)
	r.run, err = r.store.BeginRun(ctx, store.RunInfo{Name: name, Input: c.Input, RecipeName: c.Recipe, Recipe: e.Recipe(), Version: version()})
	return io.MultiWriter(results, r.run), err
}

// end records how the run ended, and closes the store. It returns the run's error, or else its own.
func (r *recording) end(e *engine.Engine, shown *report, failure error) error {
	if r.store == nil {
		return failure
	}
	defer r.store.Close()
	if r.run == nil {
		return failure
	}
	outcome := store.Outcome{Status: store.Failed}
	for _, m := range e.Usage() {
		outcome.Calls, outcome.Cost = outcome.Calls+m.Calls, outcome.Cost+m.Cost
	}
	if failure != nil {
		outcome.Error = failure.Error()
	} else {
		var text strings.Builder
		shown.write(&text)
		outcome.Status, outcome.Groups, outcome.Rollouts, outcome.Report = store.Incomplete, shown.Groups, shown.Rollouts, text.String()
		if outcome.Summary, _ = json.Marshal(shown.Summary); shown.Complete() {
			outcome.Status = store.Complete
		}
		for _, reward := range shown.Rewards {
			outcome.Missing += total(reward.Missing)
		}
	}
	return cmp.Or(failure, r.run.Finish(outcome))
}
