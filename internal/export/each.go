package export

import (
	"context"
	"errors"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/slots"
)

// batchSize is how many items are in hand together.
const batchSize = 512

// Each asks a model about the items concurrently, and calls step after each.
// In the items' order it gives keep each answer, and lose each call that failed,
// which is missing and never wrong. Any other error ends it.
func Each[I, A any](ctx context.Context, items []I, step func(), ask func(context.Context, I) (A, error), keep func(I, A) error, lose func(I, *llm.Failure)) error {
	type outcome struct {
		answer  A
		failure *llm.Failure
	}
	return slots.Batches(ctx, items, batchSize, func(ctx context.Context, item I) (outcome, error) {
		defer step()
		answer, err := ask(ctx, item)
		if failure, ok := errors.AsType[*llm.Failure](err); ok {
			return outcome{failure: failure}, nil
		}
		return outcome{answer: answer}, err
	}, func(item I, o outcome) error {
		if o.failure != nil {
			lose(item, o.failure)
			return nil
		}
		return keep(item, o.answer)
	})
}
