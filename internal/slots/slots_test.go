package slots

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRoomAndOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := New(2), time.Now()
		var announced, busy atomic.Int32
		ctx := OnWait(t.Context(), func() { announced.Add(1) })
		for range 8 {
			go func() {
				slot, _ := p.Acquire(ctx)
				defer p.Release(slot)
				if busy.Add(1) > 2 {
					t.Error("more than two slots are in use")
				}
				time.Sleep(time.Second)
				busy.Add(-1)
			}()
		}
		synctest.Wait()
		if err := p.AwaitRoom(ctx); err != nil || time.Since(start) != 2*time.Second || announced.Load() != 8 {
			t.Errorf("room after %v and %d announcements: %v", time.Since(start), announced.Load(), err)
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := p.Acquire(impatient); err == nil {
			t.Error("got a slot that was in use")
		}
		if p.Drain(); time.Since(start) != 4*time.Second {
			t.Errorf("drained after %v", time.Since(start))
		}
	})
}
