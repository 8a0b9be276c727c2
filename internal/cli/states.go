package cli

import (
	"context"
	"errors"

	"github.com/assay/assay/engine"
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
