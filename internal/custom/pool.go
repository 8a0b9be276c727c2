package custom

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
)

// A pool is the scorer of a [Python] reward. It starts a worker when a slot
// first needs one, and again after that one has died.
type pool struct {
	*slots.Pool
	perResponse
	program program
	workers []*worker       // each belongs to whoever holds its slot
	life    context.Context // ends at Close
	end     context.CancelFunc

	mu    sync.Mutex
	about *description // nil until Start has succeeded
}

var _ reward.Resource = (*pool)(nil)

func newPool(p program, size int, lists perResponse) *pool {
	life, end := context.WithCancel(context.Background())
	return &pool{Pool: slots.New(size), perResponse: lists, program: p, workers: make([]*worker, size), life: life, end: end}
}

// Start imports the function in one worker.
func (p *pool) Start(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.about != nil {
		return nil
	}
	return p.withWorker(ctx, func(w *worker) error {
		p.about = &w.about
		return nil
	})
}

// Probe says what was loaded. It makes no call, which might cost money.
func (p *pool) Probe(_ context.Context, report func(llm.Finding)) {
	calls := "once for each rollout"
	switch form := p.about.Completions; form {
	case "auto":
		calls = "once for each group, with completions in the form of the row's prompt"
	case "text", "messages":
		calls = "once for each group, with completions as " + form
	}
	report(llm.Finding{Name: "interpreter", Detail: fmt.Sprintf("%s; up to %s, with no sandbox", p.about.Python, prose.Count(p.Concurrency(), "worker"))})
	report(llm.Finding{Name: "function", Detail: p.about.Function + " was imported, not called"})
	report(llm.Finding{Name: "signature", Detail: p.about.Signature + ": " + calls})
}

// Score implements [assay.Scorer].
func (p *pool) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	if p.about.Signature == "verl" {
		return singly(ctx, g, p.call)
	}
	return p.call(ctx, g, g.Rollouts)
}

func (p *pool) call(ctx context.Context, g *assay.Group, some []assay.Rollout) (scores []assay.Score, err error) {
	err = p.withWorker(ctx, func(w *worker) (err error) {
		scores, err = w.score(ctx, arguments(g, some), len(some))
		return err
	})
	return scores, err
}

func (p *pool) withWorker(ctx context.Context, use func(*worker) error) error {
	slot, err := p.Acquire(ctx)
	if err != nil {
		return err
	}
	// An import can outlast a request's deadline, so it goes on if the caller leaves.
	ready := make(chan error)
	go func() {
		err := p.revive(slot)
		select {
		case ready <- err:
		case <-ctx.Done():
			p.Release(slot)
		}
	}()
	select {
	case err = <-ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer p.Release(slot)
	if err != nil {
		return err
	}
	return use(p.workers[slot])
}

// revive starts a slot's worker unless it is running.
func (p *pool) revive(slot int) (err error) {
	if p.life.Err() != nil {
		return errors.New("the workers have been stopped")
	}
	if w := p.workers[slot]; w == nil || w.dead() {
		p.workers[slot], err = p.program.start(p.life)
	}
	return err
}

// Close waits for the calls in flight, and stops the workers.
func (p *pool) Close() error {
	if p.life.Err() != nil {
		return nil
	}
	p.end()
	p.Drain()
	var stopping sync.WaitGroup
	for _, w := range p.workers {
		if w != nil {
			stopping.Go(w.stop)
		}
	}
	stopping.Wait()
	return nil
}

// arguments returns all that either signature may ask of some rollouts.
func arguments(g *assay.Group, some []assay.Rollout) map[string]any {
	conversation := isConversation(g)
	rollouts := make([]any, len(some))
	for i := range some {
		r := &some[i]
		columns := without(r.Fields, "prompt", "reference", "responses", "text", "messages")
		if r.Rewards != nil {
			columns["rewards"] = r.Rewards
		}
		rollouts[i] = map[string]any{"text": r.Text, "messages": turns(r), "tokens": r.Tokens, "columns": columns}
		conversation = conversation || g.Prompt == nil && r.Messages != nil
	}
	columns := without(g.Fields, "prompt", "reference", "responses")
	if g.Reference != nil {
		columns["reference"] = g.Reference
	}
	return map[string]any{
		"prompt":       map[string]any{"text": reward.Contents(g.Prompt), "messages": messages(g.Prompt)},
		"conversation": conversation, "reference": g.Reference, "step": g.Step,
		"columns": columns, "rollouts": rollouts,
	}
}

func without(fields map[string]any, keys ...string) map[string]any {
	rest := make(map[string]any, len(fields))
	maps.Copy(rest, fields)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}
