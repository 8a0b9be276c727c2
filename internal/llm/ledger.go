package llm

import (
	"cmp"
	"context"
	"sync"

	"github.com/assay/assay/internal/prose"
)

// Usage counts what a model was asked and what that cost.
type Usage struct {
	// Calls counts usable replies from a server, Reused those from the cache or
	// from an identical call, and Failed the calls that ended without one.
	Calls, Reused, Failed int
	// Faults counts the requests that went wrong, whether or not a retry mended them.
	Faults int
	// Tokens are as the server reports them, or estimated if it does not.
	// CachedTokens are the part of InputTokens that it reported as cached.
	InputTokens, CachedTokens, OutputTokens int
	// Estimated counts the replies that came without a count of tokens.
	Estimated int
	Cost      float64
}

// A ledger adds up usage.
type ledger struct {
	mu sync.Mutex
	Usage
	// billed counts the requests in flight, and those that a server answered.
	billed int
	rates  Rates
}

// Rates count each model's calls and failures. The counts are halved now and
// then, so that a long good record cannot hide a model that has begun to fail.
type Rates struct {
	mu     sync.Mutex
	counts map[*Model]rate
}

type rate struct{ ended, failed int }

func (r *Rates) add(m *Model, u Usage) rate {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts == nil {
		r.counts = map[*Model]rate{}
	}
	c := r.counts[m]
	if c.ended, c.failed = c.ended+u.Calls+u.Reused+u.Failed, c.failed+u.Failed; c.ended >= mostForRate {
		c.ended, c.failed = c.ended/2, c.failed/2
	}
	r.counts[m] = c
	return c
}

// account adds to the model's usage, and tells the caller's scope, whose rate it returns.
func (m *Model) account(ctx context.Context, u Usage) rate {
	scope, l := scopeOf(ctx), &m.ledger
	if scope.Used != nil {
		scope.Used(m.label, u)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Calls += u.Calls
	l.Reused += u.Reused
	l.Failed += u.Failed
	l.Faults += u.Faults
	l.Estimated += u.Estimated
	l.InputTokens += u.InputTokens
	l.CachedTokens += u.CachedTokens
	l.OutputTokens += u.OutputTokens
	return cmp.Or(scope.Rates, &l.rates).add(m, u)
}

// Usage returns the model's totals so far.
func (m *Model) Usage() Usage {
	m.ledger.mu.Lock()
	u := m.ledger.Usage
	m.ledger.mu.Unlock()
	price := m.config.Price
	cached := price.Input
	if price.CachedInput != nil {
		cached = *price.CachedInput
	}
	u.Cost = (price.Input*float64(u.InputTokens-u.CachedTokens) + cached*float64(u.CachedTokens) + price.Output*float64(u.OutputTokens)) / 1e6
	return u
}

// reserve claims a request from the budget. Tokens and cost are known only
// afterwards, so those two can be overshot by the calls in flight.
func (m *Model) reserve() error {
	u := m.Usage()
	m.ledger.mu.Lock()
	defer m.ledger.mu.Unlock()
	if err := m.overBudget(u); err != nil {
		return err
	}
	m.ledger.billed++
	return nil
}

// Spent reports whether the budget allows no further request.
func (m *Model) Spent() bool {
	u := m.Usage()
	m.ledger.mu.Lock()
	defer m.ledger.mu.Unlock()
	return m.overBudget(u) != nil
}

// overBudget says which part of the budget is spent, if any. The caller holds the ledger's lock.
func (m *Model) overBudget(u Usage) error {
	const advice = "; raise it and run again, which repeats no stored call"
	switch budget := m.config.Budget; {
	case budget.Calls > 0 && m.ledger.billed >= budget.Calls:
		return m.stop("the budget of %s is spent"+advice, prose.Count(budget.Calls, "call"))
	case budget.Tokens > 0 && float64(u.InputTokens+u.OutputTokens) >= budget.Tokens:
		return m.stop("the budget of %s is spent"+advice, prose.Count(int(budget.Tokens), "token"))
	case budget.Cost > 0 && u.Cost >= budget.Cost:
		return m.stop("the budget for cost, %v, is spent"+advice, budget.Cost)
	}
	return nil
}

// settle records a reserved request, and gives the claim back if nothing was generated.
func (m *Model) settle(ctx context.Context, u Usage, f *fault) {
	if u.Calls = 1; f != nil {
		u.Calls, u.Faults = 0, 1
	}
	m.account(ctx, u)
	if f != nil && u.InputTokens == 0 {
		m.ledger.mu.Lock()
		defer m.ledger.mu.Unlock()
		m.ledger.billed--
	}
}

// The failure rate is over at least and at most this many calls.
const fewestForRate, mostForRate = 32, 4096

// recordFailure counts a failure, and returns it or the error that stops the run.
// Stored replies count as successes, or a rerun of the few hard cases would stop.
func (m *Model) recordFailure(ctx context.Context, f *Failure) error {
	if f.Cause == CauseTooLong && willShorten(ctx) {
		return f
	}
	if r := m.account(ctx, Usage{Failed: 1}); r.ended >= fewestForRate && float64(r.failed) > m.config.MaxFailureRate*float64(r.ended) {
		return m.stop("%d of %d calls failed, which is over max_failure_rate, %v; the last: %s", r.failed, r.ended, m.config.MaxFailureRate, f.Error())
	}
	return f
}
