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

	mu   sync.Mutex
	next *batch[T]     // the items that wait for their turn, or nil
	wake chan struct{} // tells the committer of next; nil while there is no committer
}

type batch[T any] struct {
	items    []T
	deadline time.Time     // the wait for its turn counts
	done     chan struct{} // closed once err is set
	err      error
}

// add returns once item is committed. Others share the commit, so ctx cannot
// stop it; it only ends the wait, after [grace].
func (b *batcher[T]) add(ctx context.Context, item T) error {
	b.mu.Lock()
	if b.wake == nil {
		b.wake = make(chan struct{}, 1)
		go b.run(b.wake)
	}
	if b.next == nil {
		b.next = &batch[T]{deadline: time.Now().Add(patience), done: make(chan struct{})}
		select {
		case b.wake <- struct{}{}:
		default:
		}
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

// run commits batches until the store is closed. It stays between them, since a
// new goroutine would spend a good part of a small commit growing its stack.
func (b *batcher[T]) run(wake <-chan struct{}) {
	for {
		select {
		case <-wake:
		case <-b.life.Done():
		}
		this := b.take()
		if this == nil {
			return
		}
		ctx, cancel := context.WithDeadline(b.life, this.deadline)
		this.err = b.commit(ctx, this.items)
		cancel()
		close(this.done)
	}
}

// take closes the next batch to newcomers. If there is none, the committer must end.
func (b *batcher[T]) take() (this *batch[T]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if this, b.next = b.next, nil; this == nil {
		b.wake = nil
	}
	return this
}
