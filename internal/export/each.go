package export

import (
	"context"
	"errors"
	"slices"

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
	for batch := range slices.Chunk(items, batchSize) {
		outcomes, err := slots.All(ctx, len(batch), func(ctx context.Context, i int) (outcome, error) {
			defer step()
			answer, err := ask(ctx, batch[i])
			if failure, ok := errors.AsType[*llm.Failure](err); ok {
				return outcome{failure: failure}, nil
			}
			return outcome{answer: answer}, err
		})
		if err != nil {
			return err
		}
		for i, o := range outcomes {
			if o.failure != nil {
				lose(batch[i], o.failure)
			} else if err := keep(batch[i], o.answer); err != nil {
				return err
			}
		}
	}
	return nil
}
