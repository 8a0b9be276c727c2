package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/server"
)

// Only a run that is recorded or served keeps its adaptive weights in the store,
// so that a command that merely tries a recipe cannot move a training run's.
var (
	_ engine.States = (*recording)(nil)
	_ engine.States = (*servedCache)(nil)
)

func (r *recording) State(ctx context.Context, run string, step int64) ([]byte, error) {
	if r.run == nil {
		return nil, errors.ErrUnsupported
	}
	return r.store.State(ctx, run, step)
}

func (r *recording) AdvanceState(ctx context.Context, run string, step int64, next func([]byte) ([]byte, error)) error {
	if r.run == nil {
		return errors.ErrUnsupported
	}
	return r.store.AdvanceState(ctx, run, step, next)
}

func (c *servedCache) State(ctx context.Context, run string, step int64) ([]byte, error) {
	if c.store == nil {
		return nil, errors.ErrUnsupported
	}
	state, err := c.store.State(ctx, run, step)
	return state, retriable(err)
}

func (c *servedCache) AdvanceState(ctx context.Context, run string, step int64, next func([]byte) ([]byte, error)) error {
	if c.store == nil {
		return errors.ErrUnsupported
	}
	return retriable(c.store.AdvanceState(ctx, run, step, next))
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

func retriable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", server.ErrStore, err)
}
