package slots

import (
	"context"
	"errors"
	"time"
)

type waitingKey struct{}

// OnWait returns a context under which [Waiting] calls f.
func OnWait(ctx context.Context, f func()) context.Context {
	return context.WithValue(ctx, waitingKey{}, f)
}

// Waiting says that the caller is about to wait for work done elsewhere, so
// its core is free for another group.
func Waiting(ctx context.Context) {
	if f, ok := ctx.Value(waitingKey{}).(func()); ok {
		f()
	}
}

// ErrLate is the cause of a context that ends at a request's deadline. Unlike
// any other end, it makes a score missing and lets the rest go on.
var ErrLate = errors.New("deadline: it was not scored in the time that the request allowed")

// Late reports whether an error is the end of a context at such a deadline.
func Late(ctx context.Context, err error) bool {
	return errors.Is(context.Cause(ctx), ErrLate) && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrLate))
}

// Sleep waits for d, or returns the context's error as soon as it ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
