package llm

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/assay/assay/internal/slots"
)

// startPatience is how long to wait for a server that has never answered. A
// mistyped URL should fail at once, not after a whole outage.
const startPatience = 3 * time.Second

// health tells an outage, which costs a call nothing, from the call's own faults.
type health struct {
	mu        sync.Mutex
	lastSaw   time.Time // when a server last worked
	downSince time.Time // when probing began, if none has worked since
	probe     *probe    // the one under way, or nil
}

// A probe pings the servers until one works or patience runs out.
type probe struct {
	done chan struct{}
	err  error
}

func (h *health) saw() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastSaw, h.downSince = time.Now(), time.Time{}
}

func (h *health) last() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastSaw
}

// await waits for the outcome of any probe under way.
func (h *health) await(ctx context.Context) error {
	h.mu.Lock()
	p := h.probe
	h.mu.Unlock()
	if p == nil {
		return nil
	}
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitHealth returns once a server has worked since a call's fault. Other
// calls usually show that. If none does, one caller probes and the rest wait.
func (m *Model) awaitHealth(ctx context.Context, c call, f *fault) error {
	defer m.limiter.queue(ctx)()
	since, h := time.Now(), &m.health
	if err := slots.Sleep(ctx, backoff(2)); err != nil {
		return err
	}
	for h.last().Before(since) {
		h.mu.Lock()
		p, leading := h.probe, h.probe == nil
		if leading {
			p = &probe{done: make(chan struct{})}
			h.probe, h.downSince = p, cmp.Or(h.downSince, since)
		}
		downSince := h.downSince
		h.mu.Unlock()
		if !leading {
			if err := h.await(ctx); err != nil {
				return err
			}
			continue
		}
		err := m.ping(ctx, c, f, downSince)
		if ctx.Err() == nil {
			p.err = err
		}
		if err == nil && time.Since(downSince) > time.Second {
			m.limiter.reopen()
		}
		h.mu.Lock()
		h.probe = nil
		h.mu.Unlock()
		close(p.done)
		return err
	}
	return nil
}

// ping tries each endpoint in turn until a server works, or has been down too long.
func (m *Model) ping(ctx context.Context, c call, f *fault, since time.Time) error {
	var e *endpoint
	for n := 1; ; n++ {
		if err := slots.Sleep(ctx, max(min(f.after, m.config.Outage), min(backoff(n), time.Second))); err != nil || m.health.last().After(since) {
			return err
		}
		e = m.endpoints.pick(e)
		var usage Usage
		if _, usage, f = m.exchange(ctx, c.ping(), e, 0); ctx.Err() != nil {
			return ctx.Err()
		}
		m.account(ctx, usage)
		last := m.health.last()
		if last.After(since) {
			return nil
		}
		patience := m.config.Outage
		// A server that is overloaded or still loading is at least there.
		if last.IsZero() && f.remedy != slowDown {
			patience = min(patience, startPatience)
		}
		switch waited := time.Since(since); {
		case f.remedy == stopRun:
			return m.stop("%s answered %s", e, f.Detail)
		case waited >= patience && n >= m.endpoints.count() && last.IsZero():
			return m.stop("%s does not answer (%s); check the url, and that the server is running", e, f.Detail)
		case waited >= patience && n >= m.endpoints.count():
			return m.stop("%s has not answered for %v (%s); run again once it is back, or raise outage", e, waited.Round(time.Second), f.Detail)
		case n == 4 && patience > startPatience:
			m.logf("%s is not answering (%s); waiting up to %v", e, f.Detail, patience)
		}
	}
}
