// Package slots shares out a few places to work, such as sandboxes or worker
// processes, and tells the engine when to read ahead and when to hold back.
package slots

import (
	"context"
	"sync"
)

// A Pool has a fixed number of slots, which callers get in order of arrival.
type Pool struct {
	free chan int

	mu      sync.Mutex
	waiting int
	room    chan struct{} // while the queue is full, closed when it no longer is
}

// New returns a pool of n slots.
func New(n int) *Pool {
	p := &Pool{free: make(chan int, n)}
	for slot := range n {
		p.free <- slot
	}
	return p
}

// Concurrency returns the number of slots.
func (p *Pool) Concurrency() int { return cap(p.free) }

// Acquire waits for a slot and returns its number, from 0, for [Pool.Release].
func (p *Pool) Acquire(ctx context.Context) (slot int, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	p.queue(+1)
	defer p.queue(-1)
	Waiting(ctx)
	select {
	case slot := <-p.free:
		return slot, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// Release frees a slot.
func (p *Pool) Release(slot int) { p.free <- slot }

// Drain waits until no slot is in use.
func (p *Pool) Drain() {
	held := make([]int, cap(p.free))
	for i := range held {
		held[i] = <-p.free
	}
	for _, slot := range held {
		p.Release(slot)
	}
}

func (p *Pool) queue(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting += change
	switch full := p.waiting > cap(p.free); {
	case full && p.room == nil:
		p.room = make(chan struct{})
	case !full && p.room != nil:
		close(p.room)
		p.room = nil
	}
}

// AwaitRoom waits until the queue is no longer than it takes to refill every slot.
func (p *Pool) AwaitRoom(ctx context.Context) error {
	p.mu.Lock()
	room := p.room
	p.mu.Unlock()
	if room != nil {
		select {
		case <-room:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
