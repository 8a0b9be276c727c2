package llm

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/slots"
)

// A limiter finds how many calls a server takes at once, up to a ceiling.
//
// At the start it opens slots over some milliseconds, so the first rejection
// stops it before many calls are wasted. Each rejection then closes one slot,
// which brings a burst down to exactly the server's capacity, where halving
// would leave it idle. A run of successes tries one more.
type limiter struct {
	ceiling int

	mu         sync.Mutex
	limit      int
	inFlight   int
	waiters    []chan struct{}
	queued     int  // calls that wait, for a slot or for anything else
	crowded    bool // the queue has been long, and is not yet short
	rejections int  // since the start
	opening    bool // slots open on a timer until the next rejection
	// successes counts those since the limit last rose, and rises counts the
	// times it has risen since the last rejection.
	successes, rises int
	pausedUntil      time.Time
	timer            *time.Timer   // set while a later dispatch is due
	changed          chan struct{} // if not nil, closed when the crowd or the last call leaves
}

// probeEvery is how many successes earn one more slot, and so about how many
// calls a server at capacity answers for each one that it rejects.
const probeEvery = 20

func newLimiter(ceiling int) *limiter {
	return &limiter{ceiling: ceiling, limit: min(ceiling, 4), opening: true}
}

// queue counts a call as waiting until the function it returns is called.
func (l *limiter) queue(ctx context.Context) (release func()) {
	l.mu.Lock()
	l.queued++
	l.crowded = l.crowded || l.queued >= 3*l.shortQueue()
	l.mu.Unlock()
	slots.Waiting(ctx)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.queued--; l.crowded && l.queued <= l.shortQueue() {
			l.crowded = false
			l.announce()
		}
	}
}

// shortQueue is how many waiting calls it takes to refill slots at once.
func (l *limiter) shortQueue() int { return min(8+l.ceiling/2, 32) }

// acquire waits for a slot.
func (l *limiter) acquire(ctx context.Context) error {
	defer l.queue(ctx)()
	granted := make(chan struct{})
	l.mu.Lock()
	l.waiters = append(l.waiters, granted)
	l.dispatch()
	l.mu.Unlock()
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.waiters, granted); i >= 0 {
		l.waiters = slices.Delete(l.waiters, i, i+1)
	} else {
		l.inFlight--
		if l.dispatch(); l.inFlight == 0 {
			l.announce()
		}
	}
	return ctx.Err()
}

// release frees a slot. The fault is nil if there was none.
func (l *limiter) release(f *fault) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight--
	switch {
	case f != nil && f.local:
		// The first faults of a broken replica looked like overload.
		l.opening = l.opening || l.rejections < 8
	case f != nil && (f.remedy == slowDown || f.remedy == resendOne):
		l.rejections++
		l.limit, l.opening, l.rises = max(l.limit-1, 1), false, 0
		// With nothing else in flight, the server objects to any call at all,
		// which says nothing about how many it will take after the pause.
		if l.inFlight == 0 && f.after > 0 {
			l.pausedUntil, l.opening = time.Now().Add(min(f.after, time.Minute)), true
		}
	case f == nil && l.limit < l.ceiling && len(l.waiters) > 0:
		// Each rise that goes unpunished after the first few brings the next sooner.
		if l.successes++; l.successes >= probeEvery>>min(l.rises/3, 4) {
			l.limit, l.successes, l.rises = l.limit+1, 0, l.rises+1
		}
	}
	if l.dispatch(); l.inFlight == 0 {
		l.announce()
	}
}

// dispatch hands free slots to waiters, and arranges to look again if time will free more.
func (l *limiter) dispatch() {
	pause := time.Until(l.pausedUntil)
	for pause <= 0 && len(l.waiters) > 0 && l.inFlight < l.limit {
		l.inFlight++
		close(l.waiters[0])
		l.waiters = l.waiters[1:]
	}
	if len(l.waiters) == 0 || l.timer != nil || pause <= 0 && (!l.opening || l.limit == l.ceiling) {
		return
	}
	l.timer = time.AfterFunc(max(pause, time.Millisecond), func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.timer = nil; l.opening {
			l.limit = min(l.limit+1+l.limit/8, l.ceiling)
		}
		l.dispatch()
	})
}

// reopen searches for the limit afresh. What an outage did to it says nothing
// about the server's capacity.
func (l *limiter) reopen() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.opening = true
	l.dispatch()
}

func (l *limiter) announce() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// until waits for a condition on the limiter's state.
func (l *limiter) until(ctx context.Context, holds func() bool) error {
	for {
		l.mu.Lock()
		if holds() {
			l.mu.Unlock()
			return nil
		}
		if l.changed == nil {
			l.changed = make(chan struct{})
		}
		changed := l.changed
		l.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitRoom waits, once the queue is long, until it is short. So calls are
// prepared in bursts, which costs far less than waking to prepare each.
func (l *limiter) awaitRoom(ctx context.Context) error {
	return l.until(ctx, func() bool { return !l.crowded })
}

func (l *limiter) awaitIdle(ctx context.Context) {
	_ = l.until(ctx, func() bool { return l.inFlight == 0 })
}
