package engine

import (
	"context"
	"errors"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/assay/assay"
)

const (
	// lookahead is how many groups for each worker may be read but not yet
	// emitted. It lets the others go on while one group is slow.
	lookahead = 32
	// lookaheadBytes bounds the text in those groups.
	lookaheadBytes = 32 << 20
)

// concurrency returns how many groups to score at once.
func (e *Engine) concurrency() int { return runtime.GOMAXPROCS(0) }

// inOrder calls work for each group or rejected row, on several goroutines,
// and emit for each result, on one goroutine and in the order of the source.
// The first error stops it.
func inOrder[T any](
	parent context.Context, source iter.Seq2[*assay.Group, error], workers int,
	work func(context.Context, *assay.Group, *assay.RowError) (T, error), emit func(T) error,
) error {
	type job struct {
		group    *assay.Group
		rejected *assay.RowError
		size     int64
		done     chan T
	}
	tasks, ctx := errgroup.WithContext(parent)
	pending, queue := make(chan *job, lookahead*workers), make(chan *job, lookahead*workers)
	room := semaphore.NewWeighted(lookaheadBytes)

	tasks.Go(func() error {
		defer close(pending)
		defer close(queue)
		for g, err := range source {
			rejected, ok := errors.AsType[*assay.RowError](err)
			if err != nil && !ok {
				return err
			}
			j := &job{g, rejected, min(textSize(g), lookaheadBytes), make(chan T, 1)}
			if err := room.Acquire(ctx, j.size); err != nil {
				return err
			}
			if !send(ctx, queue, j) || !send(ctx, pending, j) {
				return ctx.Err()
			}
		}
		return nil
	})
	for range workers {
		tasks.Go(func() error {
			for j := range pending {
				if ctx.Err() != nil {
					return ctx.Err()
				}
				result, err := work(ctx, j.group, j.rejected)
				if err != nil {
					return err
				}
				j.done <- result
			}
			return nil
		})
	}
	tasks.Go(func() error {
		for j := range queue {
			select {
			case result := <-j.done:
				if err := emit(result); err != nil {
					return err
				}
				room.Release(j.size)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return tasks.Wait()
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// textSize estimates the memory that a group holds.
func textSize(g *assay.Group) (size int64) {
	if g == nil {
		return 0
	}
	if size = valueSize(g.Fields); g.Fields["responses"] == nil {
		for i := range g.Rollouts {
			size += int64(len(g.Rollouts[i].Text))
		}
	}
	return size
}

func valueSize(v any) int64 {
	size := int64(32)
	switch v := v.(type) {
	case string:
		size += int64(len(v))
	case []any:
		for _, item := range v {
			size += valueSize(item)
		}
	case map[string]any:
		for _, item := range v {
			size += valueSize(item)
		}
	}
	return size
}
