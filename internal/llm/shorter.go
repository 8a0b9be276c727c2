package llm

import (
	"context"
	"errors"
)

// OrShorter returns what ask does, unless the prompt is too long and the caller
// can shorten it. Then it returns what shorter does, and the refusal does not
// count towards max_failure_rate. That of a prompt which cannot be shortened does.
func OrShorter[T any](ctx context.Context, can bool, ask func(context.Context) (T, error), shorter func() (T, error)) (T, error) {
	if !can {
		return ask(ctx)
	}
	result, err := ask(context.WithValue(ctx, shortenKey{}, true))
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Cause == CauseTooLong {
		return shorter()
	}
	return result, err
}

type shortenKey struct{}

func willShorten(ctx context.Context) bool { return ctx.Value(shortenKey{}) != nil }
