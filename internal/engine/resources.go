package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/served"
	"github.com/assay/assay/internal/slots"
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

// awaitRoom waits until no queue is long, the context ends or a request's deadline passes.
func (e *Engine) awaitRoom(ctx context.Context) {
	timed, cancel := e.withDeadline(ctx)
	defer cancel()
	for _, q := range e.queues {
		_ = q.AwaitRoom(timed)
	}
}

// withDeadline applies a served request's deadline, if there is anything to wait for.
func (e *Engine) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if r := served.From(ctx); r != nil && len(e.queues) > 0 {
		return context.WithDeadlineCause(ctx, r.Deadline, slots.ErrLate)
	}
	return ctx, func() {}
}

// scoped returns the context for one reward's calls on a group.
func (e *Engine) scoped(ctx context.Context, g *assay.Group, reward string) context.Context {
	if len(e.queues) == 0 {
		return ctx
	}
	scope := llm.Scope{Run: e.run, Step: g.Step}
	if r := served.From(ctx); r != nil {
		scope.Run, scope.Rates = r.Run, &r.Rates
		scope.Used = func(model string, u llm.Usage) { r.Used(reward, model, u) }
	}
	return llm.WithScope(ctx, scope)
}

// Close stops the processes that the engine started, and drops its connections.
func (e *Engine) Close() (err error) {
	for _, r := range e.resources {
		if _, inKit := r.Resource.(*sandbox.Sandbox); !inKit {
			err = errors.Join(err, r.Close())
		}
	}
	for _, c := range e.owned {
		err = errors.Join(err, c.Close())
	}
	if !e.borrowed {
		err = errors.Join(err, e.kit.Close())
	}
	return err
}

func (b *builder) addResource(title string, r reward.Resource) {
	b.resources, b.queues = append(b.resources, resource{r, title}), append(b.queues, r)
}

// sandbox returns the kit's, which the engine starts.
func (b *builder) sandbox() (*sandbox.Sandbox, error) {
	box, err := b.kit.Sandbox()
	if err == nil && !b.opts.DryRun && !slices.Contains(b.queues, queue(box)) {
		b.addResource("sandbox", box)
	}
	return box, err
}
