package llm

import (
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// quirks are the parts of a request that a server has refused.
type quirks uint32

const (
	newLimitField quirks = 1 << iota // max_completion_tokens, not max_tokens
	noSampling
	noSeed
	noLogprobs
	noTemplateArguments
	noTools
	noTextBound
	noSchema
	// guessNoSchema is a refusal that names no field, of a request with a schema.
	guessNoSchema
)

// quirkSigns are the words by which a refusal names each quirk, most specific first.
var quirkSigns = []struct {
	quirk quirks
	words []string
}{
	{newLimitField, []string{"max_completion_tokens"}},
	{noSampling, []string{"temperature", "top_p"}},
	{noSeed, []string{"seed"}},
	{noLogprobs, []string{"logprobs"}},
	{noTemplateArguments, []string{"chat_template_kwargs"}},
	{noTools, []string{"tools", "tool choice", "tool_choice", "tool call"}},
	{noTextBound, []string{"maxlength"}},
	{noSchema, []string{"response_format", "schema", "grammar", "structured output", "guided"}},
}

// An endpoint is one server.
type endpoint struct {
	base   *url.URL
	quirks atomic.Uint32
	// tookSchema records an answer to a request with a schema.
	tookSchema atomic.Bool

	// Guarded by the mutex of its endpoints.
	inFlight  int
	faults    int // in a row
	restUntil time.Time
}

func (e *endpoint) known() quirks { return quirks(e.quirks.Load()) }

// String leaves out the query, which is no part of the server's name.
func (e *endpoint) String() string { return e.base.Scheme + "://" + e.base.Host + e.base.Path }

// url returns the address of a path under the base or, if it starts with "/", beside /v1.
func (e *endpoint) url(path string) string {
	u := *e.base
	if strings.HasPrefix(path, "/") {
		u.Path = strings.TrimSuffix(u.Path, "/v1") + path
	} else if path != "" {
		u.Path += "/" + path
	}
	return u.String()
}

// endpoints share out the requests for one model.
type endpoints struct {
	mu  sync.Mutex
	all []*endpoint
}

func (s *endpoints) add(base *url.URL) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, &endpoint{base: base})
}

func (s *endpoints) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.all)
}

// pick returns the least busy endpoint, preferring one that is not resting
// after faults and is not the one to avoid. Call done when the request ends.
func (s *endpoints) pick(avoid *endpoint) *endpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	rank := func(e *endpoint) int {
		rank := e.inFlight
		if e == avoid {
			rank += 1 << 20
		}
		// Once it has rested, one request at a time finds out if it is back.
		if e.faults > 0 && (now.Before(e.restUntil) || e.faults > 2 && e.inFlight > 0) {
			rank += 1<<21 + min(e.faults, 100)<<22
		}
		return rank
	}
	best := s.all[0]
	for _, e := range s.all[1:] {
		if rank(e) < rank(best) {
			best = e
		}
	}
	best.inFlight++
	return best
}

// done reports whether the endpoint keeps failing while another does not.
func (s *endpoints) done(e *endpoint, healthy bool) (alone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.inFlight--; healthy {
		e.faults = 0
	} else {
		e.faults++
		e.restUntil = time.Now().Add(2 * backoff(e.faults))
	}
	return e.faults > 2 && slices.ContainsFunc(s.all, func(other *endpoint) bool { return other.faults == 0 })
}
