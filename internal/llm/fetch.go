package llm

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/assay/assay/internal/slots"
)

// A fault is one request that went wrong.
type fault struct {
	Failure
	remedy remedy
	// after is how long the server asked us to wait, or 0.
	after time.Duration
	// quirk is what to send differently, for the remedy adapt.
	quirk quirks
	// local reports that this replica keeps failing while another works.
	local bool
}

// A remedy is what to do about a fault.
type remedy uint8

const (
	giveUp    remedy = iota // this input cannot succeed
	stopRun                 // no input can
	resend                  // after a pause, and elsewhere if possible
	slowDown                // resend, with fewer calls in flight
	resendOne               // a timeout: each further try would cost as much again
	reask                   // the call has changed its request
	adapt                   // leave out what the server refuses
	remedies
)

// tries is how many faults of each kind end a call. At 20% random faults, a
// call is lost a few times in 100,000.
var tries = [remedies]int{giveUp: 1, resend: 8, slowDown: 30, resendOne: 2, reask: 4, adapt: 8}

// fetch sends a call until it has a usable reply, and hands that to keep.
func (m *Model) fetch(ctx context.Context, c call, keep func([]byte) error) ([]byte, error) {
	var faults [remedies]int
	var last *endpoint
	// trial is a guess at what the server refuses, kept only if it proves right.
	var trial quirks
	for {
		if err := m.admit(ctx); err != nil {
			return nil, err
		}
		reply, e, f, err := m.attempt(ctx, c, last, trial, keep)
		if f == nil {
			if err == nil {
				m.learn(e, trial)
			}
			return reply, err
		}
		last = e
		if faults[f.remedy]++; f.remedy == stopRun {
			return nil, m.stop("%s answered %s", e, f.Detail)
		}
		// Only a server that works for others makes a fault this call's own.
		if f.remedy == resendOne || f.remedy == resend && faults[resend] > 1 || f.remedy == slowDown && faults[slowDown] > 3 {
			if err := m.awaitHealth(ctx, c, f); err != nil {
				return nil, err
			}
		}
		switch {
		case faults[f.remedy] >= tries[f.remedy]:
			return nil, &f.Failure
		case f.after > m.config.Outage:
			return nil, m.stop("%s asks for a wait of %v, which is longer than outage, %v: %s", e, f.after, m.config.Outage, f.Detail)
		case f.remedy == adapt && f.quirk == guessNoSchema:
			trial |= noSchema
		case f.remedy == adapt:
			m.learn(e, f.quirk)
		case f.remedy == resend || f.remedy == slowDown:
			if err := slots.Sleep(ctx, max(f.after, backoff(faults[f.remedy]))); err != nil {
				return nil, err
			}
		}
	}
}

// learn remembers what a server refuses, and says so once.
func (m *Model) learn(e *endpoint, q quirks) {
	fresh := q &^ quirks(e.quirks.Or(uint32(q)))
	for _, sign := range quirkSigns {
		if fresh&sign.quirk != 0 && sign.quirk != newLimitField {
			m.logf("%s refuses %s, so requests go without it", e, sign.words[0])
		}
	}
}

// admit waits until the model is connected and not known to be down.
func (m *Model) admit(ctx context.Context) error {
	defer m.limiter.queue(ctx)()
	if err := m.connect(ctx); err != nil {
		return err
	}
	return m.health.await(ctx)
}

// attempt makes one request within a slot. The reply is kept before the slot
// is freed, so a killed run repeats no more calls than it had in flight.
func (m *Model) attempt(ctx context.Context, c call, avoid *endpoint, trial quirks, keep func([]byte) error) (reply []byte, e *endpoint, f *fault, err error) {
	if err := m.limiter.acquire(ctx); err != nil {
		return nil, nil, nil, err
	}
	if err := m.reserve(); err != nil {
		m.limiter.release(nil)
		// Calls in flight are paid for, so let them reach the cache before the run stops.
		m.limiter.awaitIdle(ctx)
		return nil, nil, nil, err
	}
	defer func() { m.limiter.release(f) }()

	e = m.endpoints.pick(avoid)
	reply, usage, f := m.exchange(ctx, c, e, trial)
	m.settle(ctx, usage, f)
	if f == nil {
		return reply, e, nil, keep(reply)
	}
	if ctx.Err() != nil {
		return nil, e, nil, ctx.Err()
	}
	return nil, e, f, nil
}

// exchange sends one request to an endpoint that was picked for it.
func (m *Model) exchange(ctx context.Context, c call, e *endpoint, trial quirks) (reply []byte, usage Usage, f *fault) {
	body, f := m.post(ctx, c, e, e.known()|trial)
	if f == nil {
		if trial == 0 && c.hasSchema() {
			e.tookSchema.Store(true)
		}
		reply, usage, f = c.receive(body)
	}
	works := f == nil || f.remedy == giveUp || f.remedy == reask || f.remedy == adapt
	if local := m.endpoints.done(e, works); works {
		m.health.saw()
	} else {
		f.local = local
	}
	return reply, usage, f
}

// backoff returns the pause after the nth fault: from 50 ms, doubling to 4 s.
// Jitter changes only when a request is sent, never a result.
func backoff(n int) time.Duration {
	d := min(50*time.Millisecond<<min(n-1, 10), 4*time.Second)
	return d - rand.N(d/4)
}
