package store

import (
	"context"
	"sync"
	"time"
)

// grace is how long a caller whose context has ended still waits for its commit.
const grace = 2 * time.Second

// A batcher lets concurrent callers share commits: the items that arrive during
// one go together in the next.
type batcher[T any] struct {
	commit func(context.Context, []T) error
	life   context.Context // ends when the store is closed

	turn sync.Mutex // held while a batch is committed
	mu   sync.Mutex // guards next
	next *batch[T]  // the items that wait for their turn, or nil
}

type batch[T any] struct {
	items []T
	done  chan struct{} // closed once err is set
	err   error
}

// add returns once item is committed. Others share the commit, so ctx cannot
// stop it; it only ends the wait, after [grace].
func (b *batcher[T]) add(ctx context.Context, item T) error {
	b.mu.Lock()
	if b.next == nil {
		b.next = &batch[T]{done: make(chan struct{})}
		go b.run(b.next)
	}
	mine := b.next
	mine.items = append(mine.items, item)
	b.mu.Unlock()

	select {
	case <-mine.done:
		return mine.err
	case <-ctx.Done():
	}
	select {
	case <-mine.done:
		return mine.err
	case <-time.After(grace):
		return ctx.Err()
	}
}

// run waits for the batch before this one, closes it to newcomers and commits it.
func (b *batcher[T]) run(this *batch[T]) {
	defer close(this.done)
	ctx, cancel := context.WithTimeout(b.life, patience) // the wait for its turn counts
	defer cancel()
	b.turn.Lock()
	defer b.turn.Unlock()
	b.mu.Lock()
	b.next = nil
	b.mu.Unlock()
	this.err = b.commit(ctx, this.items)
}
