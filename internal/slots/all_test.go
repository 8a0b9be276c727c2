package slots

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		// One slow call holds up only its own place: the quick ones pass it.
		got, err := Bounded(t.Context(), 6, 2, func(_ context.Context, i int) (int, error) {
			time.Sleep([]time.Duration{3, 1, 1, 1, 1, 1}[i] * time.Second)
			return i * i, nil
		})
		if err != nil || !slices.Equal(got, []int{0, 1, 4, 9, 16, 25}) || time.Since(start) != 4*time.Second {
			t.Errorf("got %v, %v after %v", got, err, time.Since(start))
		}
	})
}

func TestBoundedStops(t *testing.T) {
	broken := errors.New("broken")
	var begun atomic.Int32
	fail := func(ctx context.Context, i int) (int, error) {
		if begun.Add(1); i == 0 {
			return 0, broken
		}
		<-ctx.Done()
		return 0, nil
	}
	if _, err := Bounded(t.Context(), 100, 3, fail); !errors.Is(err, broken) || begun.Load() > 3 {
		t.Errorf("began %d calls, and returned %v", begun.Load(), err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Bounded(ended, 100, 3, fail); !errors.Is(err, context.Canceled) {
		t.Errorf("work that was never done returned %v", err)
	}
}

func TestBatches(t *testing.T) {
	full := errors.New("full")
	var worked atomic.Int32
	var kept []int
	err := Batches(t.Context(), []int{1, 2, 3, 4, 5}, 2, func(_ context.Context, x int) (int, error) {
		worked.Add(1)
		return 10 * x, nil
	}, func(x, result int) error {
		if kept = append(kept, x+result); x == 3 {
			return full
		}
		return nil
	})
	if !errors.Is(err, full) || !slices.Equal(kept, []int{11, 22, 33}) || worked.Load() != 4 {
		t.Errorf("worked on %d, kept %v, and returned %v", worked.Load(), kept, err)
	}
}
