package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/jsonx"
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
	r.run, err = r.store.BeginRun(ctx, store.RunInfo{Name: cmp.Or(c.Name, stemOf(c.Input)), Input: c.Input, RecipeName: c.Recipe, Recipe: e.Recipe(), Version: version()})
	return io.MultiWriter(results, r.run), err
}

// inputs records each group on its way to the engine.
func (r *recording) inputs(groups iter.Seq2[*assay.Group, error]) iter.Seq2[*assay.Group, error] {
	if r.run == nil {
		return groups
	}
	return func(yield func(*assay.Group, error) bool) {
		var input []byte
		for g, err := range groups {
			if input = input[:0]; err == nil {
				input = appendGroup(input, g)
			}
			if lost := r.run.Input(input); lost != nil {
				yield(nil, lost)
				return
			}
			if !yield(g, err) {
				return
			}
		}
	}
}

// appendGroup encodes a group that was read from a file, whose fields hold its
// responses already. That is many times as fast as its MarshalJSON.
func appendGroup(b []byte, g *assay.Group) []byte {
	record := maps.Clone(g.Fields)
	record["id"] = g.ID
	// A column can have a role's name without the role.
	for role, unset := range map[string]bool{"step": g.Step == nil, "prompt": g.Prompt == nil, "reference": g.Reference == nil} {
		if unset {
			delete(record, role)
		}
	}
	return jsonx.Append(b, record)
}

// end records how the run ended, and closes the store. It returns the run's error, or else its own.
func (r *recording) end(e *engine.Engine, shown *scoreSummary, failure error) error {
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
		outcome.Status, outcome.Groups, outcome.Rollouts, outcome.Report = store.Incomplete, shown.Groups, shown.Rollouts, shown.String()
		if outcome.Summary, _ = json.Marshal(shown.Summary); shown.Complete() {
			outcome.Status = store.Complete
		}
		for _, reward := range shown.Rewards {
			outcome.Missing += total(reward.Missing)
		}
	}
	return cmp.Or(failure, r.run.Finish(outcome))
}
