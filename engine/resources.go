package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/reward"
)

// A resource is something that runs beside the engine, under a title such as "sandbox".
type resource struct {
	reward.Resource
	title string
}

// A queue is a place where groups wait for work done elsewhere.
type queue interface {
	Concurrency() int
	AwaitRoom(context.Context) error
}

// start starts the resources, so that one that cannot run stops a run at once
// and not at the first row that needs it.
func (e *Engine) start(ctx context.Context) error {
	for _, r := range e.resources {
		if err := r.Start(ctx); err != nil {
			return fmt.Errorf("%s: %w", r.title, err)
		}
	}
	return nil
}

// awaitRoom waits until no queue is long.
func (e *Engine) awaitRoom(ctx context.Context) error {
	for _, q := range e.queues {
		if err := q.AwaitRoom(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Close stops the processes that the engine started.
func (e *Engine) Close() (err error) {
	for _, m := range e.models {
		err = errors.Join(err, m.Close())
	}
	for _, r := range e.resources {
		err = errors.Join(err, r.Close())
	}
	return err
}

func (b *builder) addResource(title string, r reward.Resource) {
	b.resources, b.queues = append(b.resources, resource{r, title}), append(b.queues, r)
}
