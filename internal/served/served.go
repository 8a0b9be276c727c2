// Package served carries what the service tells the engine about one request,
// and what it asks to hear back, in a context as net/http/httptrace does.
package served

import (
	"context"
	"errors"
	"time"

	"github.com/assay/assay/internal/llm"
)

// A Request is one call of the engine by the service. Its functions may be
// called from several goroutines at once.
type Request struct {
	// Name is the run's, under which adaptive weights are kept. Without
	// one, a request that would move them fails with [ErrUnnamed].
	Name string
	// Run scopes the replies of a model with `cache: step`.
	Run string
	// Unrecorded requests use the run's adaptive weights, and never move them.
	Unrecorded bool
	// Deadline is when waiting for models and processes stops. The scores that
	// they still owe are missing, and the request goes on.
	Deadline time.Time
	// Rates keeps this request's failures from stopping any other.
	Rates llm.Rates
	// Scored is told how long a reward took over a group.
	Scored func(reward string, took time.Duration)
	// Used is told what a reward has asked of a model.
	Used func(reward, model string, u llm.Usage)
	// Warn, if not nil, is given the warnings of the request's summary.
	Warn func(string)
}

// ErrUnnamed keeps one trainer from inheriting or moving another's weights.
var ErrUnnamed = errors.New(`run: required, since the recipe's adaptive weights are kept by run; give each training run a new name, as in {"run": "first"} or Assay(run="first")`)

type key struct{}

// With returns a context that carries the request.
func With(ctx context.Context, r *Request) context.Context { return context.WithValue(ctx, key{}, r) }

// From returns the context's request, or nil.
func From(ctx context.Context) *Request {
	r, _ := ctx.Value(key{}).(*Request)
	return r
}
