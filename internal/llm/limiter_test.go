package llm

import (
	"testing"
	"testing/synctest"
)

func TestALongQueueHasRoomOnlyOnceItIsShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(64)
		var leave []func()
		for range 3 * l.shortQueue() {
			if err := l.awaitRoom(t.Context()); err != nil {
				t.Fatal(err)
			}
			leave = append(leave, l.queue(t.Context()))
		}
		room := make(chan error, 1)
		go func() { room <- l.awaitRoom(t.Context()) }()
		for synctest.Wait(); len(room) == 0; synctest.Wait() {
			leave[0]()
			leave = leave[1:]
		}
		if len(leave) != l.shortQueue() {
			t.Errorf("there was room with %d waiting, want %d", len(leave), l.shortQueue())
		}
	})
}
