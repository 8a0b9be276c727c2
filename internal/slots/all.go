package slots

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// All calls f for 0 to n−1 at once, and returns the results in that order.
// A pool or a model limits how many are at work. The first error cancels the rest.
func All[T any](ctx context.Context, n int, f func(ctx context.Context, i int) (T, error)) ([]T, error) {
	results := make([]T, n)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var first error
	var failed sync.Once
	do := func(i int) {
		var err error
		if results[i], err = f(ctx, i); err != nil {
			failed.Do(func() { first = err })
			cancel()
		}
	}
	var others sync.WaitGroup
	for i := 1; i < n; i++ {
		others.Go(func() { do(i) })
	}
	// The caller takes one itself: with a thousand calls in flight, stacks are most of the memory.
	if n > 0 {
		do(0)
	}
	others.Wait()
	return results, first
}

// Bounded is like [All] for more work than should be begun at once: at most
// limit calls are under way. They begin in order, and none after an error.
func Bounded[T any](ctx context.Context, n, limit int, f func(ctx context.Context, i int) (T, error)) ([]T, error) {
	results := make([]T, n)
	var taken atomic.Int64
	_, err := All(ctx, min(n, max(limit, 1)), func(ctx context.Context, _ int) (none struct{}, err error) {
		for err == nil {
			i := int(taken.Add(1)) - 1
			if i >= n {
				break
			}
			if err = ctx.Err(); err == nil {
				results[i], err = f(ctx, i)
			}
		}
		return none, err
	})
	return results, err
}

// Batches is for more results than should be held at once. It works on size
// items at a time, and then, while none is at work, gives keep their results in order.
func Batches[I, T any](ctx context.Context, items []I, size int, work func(context.Context, I) (T, error), keep func(I, T) error) error {
	for batch := range slices.Chunk(items, size) {
		results, err := All(ctx, len(batch), func(ctx context.Context, i int) (T, error) { return work(ctx, batch[i]) })
		for i := 0; i < len(batch) && err == nil; i++ {
			err = keep(batch[i], results[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
