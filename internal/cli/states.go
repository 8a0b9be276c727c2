package cli

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/server"
)

// statesIn returns where adaptive weights are kept, or nil without a store. Only
// score and serve ask, so that a command that tries a recipe cannot move a run's.
func (f *storeFlag) statesIn(kept engine.States) engine.States {
	if f.Store == "none" {
		return nil
	}
	return kept
}

func (r *recording) State(ctx context.Context, run string, step int64) ([]byte, error) {
	return r.store.State(ctx, run, step)
}

func (r *recording) AdvanceState(ctx context.Context, run string, step int64, next func([]byte) ([]byte, error)) error {
	return r.store.AdvanceState(ctx, run, step, next)
}

// A servedCache marks its failures as ones that a client should retry.
type servedCache struct{ recording }

func (c *servedCache) Get(ctx context.Context, key [32]byte) ([]byte, bool, error) {
	reply, found, err := c.recording.Get(ctx, key)
	return reply, found, retriable(err)
}

func (c *servedCache) Put(ctx context.Context, key [32]byte, reply []byte) error {
	return retriable(c.recording.Put(ctx, key, reply))
}

func (c *servedCache) State(ctx context.Context, run string, step int64) ([]byte, error) {
	state, err := c.recording.State(ctx, run, step)
	return state, retriable(err)
}

func (c *servedCache) AdvanceState(ctx context.Context, run string, step int64, next func([]byte) ([]byte, error)) error {
	return retriable(c.recording.AdvanceState(ctx, run, step, next))
}

func retriable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", server.ErrStore, err)
}
