package llm

// This file answers a call from the cache, from its twin in flight, or from a server.

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/slots"
)

// A call is one thing to get from a server, however many requests it takes.
type call interface {
	// path is relative to the base URL, or to the server's root if it starts with "/".
	path() string
	// sample tells apart calls that must get independent replies.
	sample() int
	hasSchema() bool
	// appendBody appends the request for a server with these quirks.
	appendBody(b []byte, name string, q quirks) []byte
	// receive reads a response of status 200, and returns what to cache. Its
	// fault, if there is one, may leave the call changed for the next request.
	receive(body []byte) ([]byte, Usage, *fault)
	// restore reads what was cached.
	restore(cached []byte) error
	// ping returns the least request that shows whether the server works.
	ping() call
}

// A flight is a call that others with the same key wait for.
type flight struct {
	done  chan struct{}
	reply []byte
	err   error
}

// do is [Model.answer], with a request's deadline as a failure of this call alone.
func (m *Model) do(ctx context.Context, c call) error {
	err := m.answer(ctx, c)
	if slots.Late(ctx, err) {
		cause, detail, _ := strings.Cut(slots.ErrLate.Error(), ": ")
		return &Failure{Cause: cause, Detail: detail}
	}
	return err
}

// answer answers a call from the cache, from an identical one in flight, or from a server.
func (m *Model) answer(ctx context.Context, c call) error {
	if m.config.Name == "" {
		// The name is part of the key.
		if err := m.connect(ctx); err != nil {
			return err
		}
	}
	key := m.cacheKey(ctx, c)
	for {
		m.flightsMu.Lock()
		f, following := m.flights[key]
		if !following {
			f = &flight{done: make(chan struct{}), err: errAbandoned}
			m.flights[key] = f
		}
		m.flightsMu.Unlock()
		if !following {
			return m.lead(ctx, c, key, f)
		}

		release := m.limiter.queue(ctx)
		select {
		case <-f.done:
		case <-ctx.Done():
		}
		switch release(); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(f.err, errAbandoned):
		case f.err != nil:
			return f.err
		case c.restore(f.reply) == nil:
			m.account(ctx, Usage{Reused: 1})
			return nil
		}
	}
}

// errAbandoned tells a flight's followers that its leader left, so one of them must lead.
var errAbandoned = errors.New("abandoned")

func (m *Model) lead(ctx context.Context, c call, key [32]byte, f *flight) error {
	defer func() {
		m.flightsMu.Lock()
		delete(m.flights, key)
		m.flightsMu.Unlock()
		close(f.done)
	}()
	keep := func([]byte) error { return nil }
	if cache := m.opts.Cache; cache != nil && m.config.Cache != "off" {
		cached, found, err := m.lookUp(ctx, key)
		if err != nil {
			return err
		}
		if found && c.restore(cached) == nil {
			m.account(ctx, Usage{Reused: 1})
			f.reply, f.err = cached, nil
			return nil
		}
		keep = func(reply []byte) error { return cache.Put(ctx, key, reply) }
	}
	reply, err := m.fetch(ctx, c, keep)
	if failure, ok := errors.AsType[*Failure](err); ok {
		err = m.recordFailure(ctx, failure)
	}
	if ctx.Err() == nil {
		f.reply, f.err = reply, err
	}
	return err
}

// lookUp reads the cache. A query grows its goroutine's stack, which would stay
// that size while the call waits, so with many calls it gets one of its own.
func (m *Model) lookUp(ctx context.Context, key [32]byte) (reply []byte, found bool, err error) {
	get := func() { reply, found, err = m.opts.Cache.Get(ctx, key) }
	if m.config.Concurrency < 256 {
		get()
	} else {
		var query sync.WaitGroup
		query.Go(get)
		query.Wait()
	}
	return reply, found, err
}

// cacheKey hashes the request as it is first sent to a server without quirks.
func (m *Model) cacheKey(ctx context.Context, c call) [32]byte {
	if c, ok := c.(*chat); ok && slices.ContainsFunc(c.Messages, func(m Message) bool { return len(m.Images) > 0 }) {
		m.hashing <- struct{}{}
		defer func() { <-m.hashing }()
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	b := fmt.Appendf((*buffer)[:0], "%s %s %d\n", m.identity, c.path(), c.sample())
	if scope := scopeOf(ctx); m.config.Cache == "step" || m.config.Cache == "" && scope.policy {
		b = append(b, scope.String()...)
	}
	*buffer = c.appendBody(b, m.name, 0)
	return sha256.Sum256(*buffer)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}
