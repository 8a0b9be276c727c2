package engine

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/served"
	"github.com/assay/assay/internal/slots"
)

const (
	// lookahead is how many groups for each worker or model slot may be read but
	// not yet emitted. It lets the others go on while one group is slow.
	lookahead = 32
	// lookaheadBytes bounds the text in those groups.
	lookaheadBytes = 32 << 20
	// ownLanes is how many groups of a served request join the queues however
	// long they are. Other requests may keep them long for good.
	ownLanes = 16
)

// inOrder calls work for each group or rejected row, on several goroutines,
// and emit for each result, on one goroutine and in the order of the source.
// The first error stops it.
//
// There is one worker for each core. A worker whose group starts to wait for
// a model or a process is replaced, and the new one takes a group only when the queues have
// room. So servers stay busy whatever share of rollouts reaches them, and few
// more calls are held in memory than are in flight.
func inOrder[T any](
	parent context.Context, e *Engine, source iter.Seq2[*assay.Group, error],
	work func(context.Context, *assay.Group, *assay.RowError) (T, error), emit func(T) error,
) error {
	type job struct {
		group    *assay.Group
		rejected *assay.RowError
		size     int64
		done     chan T
	}
	if err := e.start(parent); err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(parent)
	workers := runtime.GOMAXPROCS(0)
	places := workers
	for _, q := range e.queues {
		places += q.Concurrency()
	}
	pending, ordered := make(chan *job, lookahead*workers), make(chan *job, lookahead*places)
	room := semaphore.NewWeighted(lookaheadBytes)

	tasks.Go(func() error {
		defer close(pending)
		defer close(ordered)
		for g, err := range source {
			rejected, ok := errors.AsType[*assay.RowError](err)
			if err != nil && !ok {
				return err
			} else if err == nil && g == nil {
				return errors.New("the source gave neither a group nor an error")
			}
			j := &job{g, rejected, min(textSize(g), lookaheadBytes), make(chan T, 1)}
			if err := room.Acquire(ctx, j.size); err != nil {
				return err
			}
			if !send(ctx, ordered, j) || !send(ctx, pending, j) {
				return ctx.Err()
			}
		}
		return nil
	})
	// Once no group is left to take, nobody need wait for room.
	taking, allTaken := context.WithCancel(ctx)
	defer allTaken()
	next := func(ctx context.Context) (more bool, err error) {
		j, more := <-pending
		if !more {
			allTaken()
			return false, nil
		}
		result, err := work(ctx, j.group, j.rejected)
		if err == nil {
			j.done <- result
		}
		return err == nil, err
	}
	var worker func() error
	worker = func() (err error) {
		var replaced atomic.Bool
		ctx := slots.OnWait(ctx, func() {
			if replaced.CompareAndSwap(false, true) {
				tasks.Go(worker)
			}
		})
		for more := true; more && !replaced.Load(); {
			if e.awaitRoom(taking); ctx.Err() != nil {
				return ctx.Err()
			}
			more, err = next(ctx)
		}
		return err
	}
	for range workers {
		tasks.Go(worker)
	}
	if served.From(ctx) != nil && len(e.queues) > 0 {
		for range ownLanes {
			tasks.Go(func() (err error) {
				for more := true; more && ctx.Err() == nil; {
					more, err = next(ctx)
				}
				return err
			})
		}
	}
	tasks.Go(func() error {
		for j := range ordered {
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
