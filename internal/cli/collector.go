package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// heldGarbage is the garbage allowed to a command that holds its whole input.
const heldGarbage = 48 << 20

// paceCollector keeps the garbage allowed between two collections near a fixed
// amount, until the context ends. Go's default allows as much again as is live:
// hundreds of collections a second while rule rewards stream through a tiny
// heap, and twice the memory with a thousand model calls in flight. A small heap
// may have more garbage than that, since it is no burden.
func paceCollector(ctx context.Context, garbageBytes uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const least, most = 8, 400 // percent of what is live
	const smallHeap = 24 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	percent := uint64(100)
	for ticks := time.Tick(50 * time.Millisecond); ; {
		metrics.Read(live)
		held := max(live[0].Value.Uint64(), live[1].Value.Uint64(), 1)
		garbage := max(held+garbageBytes, smallHeap) - held
		want := min(max(100*garbage/held, least), most)
		// A change stops the world, so small ones are not worth making.
		if 4*want > 5*percent || 5*want < 4*percent {
			percent = want
			debug.SetGCPercent(int(percent))
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
