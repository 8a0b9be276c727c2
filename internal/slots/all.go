package slots

import (
	"context"
	"sync"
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
