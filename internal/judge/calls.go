package judge

// This file tells a call's own failure, which costs only what needed that
// call, from an error that must end the run.

import (
	"cmp"
	"context"
	"errors"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/slots"
)

// Missing turns a call's failure into a missing score. Any other error, which
// must end the run, it returns as it is.
func Missing(err error) (assay.Score, error) {
	failure, ok := errors.AsType[*llm.Failure](err)
	if !ok {
		return assay.Score{}, err
	}
	return failure.Score(), nil
}

// Each scores all the rollouts of a group at once. A failed call makes its own
// rollout's score missing, and leaves the others to finish.
func Each(ctx context.Context, g *assay.Group, score func(ctx context.Context, rollout int) (assay.Score, error)) ([]assay.Score, error) {
	return slots.All(ctx, len(g.Rollouts), func(ctx context.Context, i int) (assay.Score, error) {
		s, err := score(ctx, i)
		if err != nil {
			return Missing(err)
		}
		return s, nil
	})
}

// Try makes n calls at once, and returns the answer and the failure of each, in
// order. A failure is nil for a call that was answered, and stops no other.
func Try[T any](ctx context.Context, n int, call func(ctx context.Context, i int) (T, error)) (answers []T, failures []*llm.Failure, err error) {
	failures = make([]*llm.Failure, n)
	answers, err = slots.All(ctx, n, func(ctx context.Context, i int) (T, error) {
		answer, err := call(ctx, i)
		if failures[i], _ = errors.AsType[*llm.Failure](err); failures[i] != nil {
			err = nil
		}
		return answer, err
	})
	return answers, failures, err
}

// Every makes n calls at once, all of which are needed. If some fail, its error
// is that of the first in order, and not of the first in time. The others
// finish, so that they are cached for the next run.
func Every[T any](ctx context.Context, n int, call func(ctx context.Context, i int) (T, error)) ([]T, error) {
	errs := make([]error, n)
	answers, _, err := Try(ctx, n, func(ctx context.Context, i int) (answer T, _ error) {
		answer, errs[i] = call(ctx, i)
		return answer, errs[i]
	})
	return answers, cmp.Or(err, cmp.Or(errs...))
}
