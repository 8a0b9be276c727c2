//go:build unix

package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/store/storetest"
)

// reportCPU runs work and reports its CPU time, which unlike the clock does not
// count waiting for the disk.
func reportCPU(b *testing.B, unit string, units int, work func()) {
	b.Helper()
	var before, after syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	b.ResetTimer()
	work()
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	spent := after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
	b.ReportMetric(float64(spent)/1e3/float64(units), "cpu-µs/"+unit)
}

// BenchmarkCall is the store's share of a model call: a miss, then a 2 KB reply.
func BenchmarkCall(b *testing.B) {
	for _, inFlight := range []int{1, 64, 1000} {
		b.Run(fmt.Sprint(inFlight, " in flight"), func(b *testing.B) {
			s := mustOpen(b, b.TempDir())
			var next atomic.Int64
			call := func() {
				for i := next.Add(1); i <= int64(b.N); i = next.Add(1) {
					key := keyOf(i)
					if _, _, err := s.Get(b.Context(), key); err != nil {
						b.Error(err)
					}
					if err := s.Put(b.Context(), key, replyTo(key)); err != nil {
						b.Error(err)
					}
				}
			}
			reportCPU(b, "call", b.N, func() {
				var wg sync.WaitGroup
				for range inFlight {
					wg.Go(call)
				}
				wg.Wait()
			})
		})
	}
}

// BenchmarkRecord stores groups with 200 bytes of result for each rollout.
func BenchmarkRecord(b *testing.B) {
	for _, size := range []int{1, 16} {
		b.Run(fmt.Sprint("groups of ", size), func(b *testing.B) {
			r, err := mustOpen(b, b.TempDir()).BeginRun(b.Context(), RunInfo{})
			check(b, err)
			line := []byte(`{"id":"q12345","step":7,"rollouts":"` + strings.Repeat("x", 200*size) + "\"}\n")
			reportCPU(b, "rollout", b.N*size, func() {
				for range b.N {
					if _, err := r.Write(line); err != nil {
						b.Fatal(err)
					}
				}
				check(b, r.Finish(Outcome{Status: Complete}))
			})
		})
	}
}

// BenchmarkRequest is the store's share of a served request: a miss, then its record.
func BenchmarkRequest(b *testing.B) {
	server := storetest.Postgres(b)
	for _, database := range []string{"SQLite", "PostgreSQL"} {
		for _, c := range []struct{ clients, rows, input, line int }{{64, 1, 1000, 200}, {1, 512, 16_000, 3200}} {
			b.Run(fmt.Sprintf("%s/%d rows", database, c.rows), func(b *testing.B) {
				location := b.TempDir()
				if database == "PostgreSQL" {
					location = server.Database(b)
				}
				s := mustOpen(b, location)
				rows := make([]Row, c.rows)
				for i := range rows {
					rows[i] = Row{Input: words(c.input), Line: words(c.line)}
				}
				var next atomic.Int64
				waits := make([]time.Duration, b.N)
				client := func() {
					for i := next.Add(1); i <= int64(b.N); i = next.Add(1) {
						key, began := keyOf(i), time.Now()
						if _, err := s.Recall(b.Context(), key[:]); err != nil {
							b.Error(err)
						}
						if err := s.Record(b.Context(), &Request{Key: key[:], Rows: rows}); err != nil {
							b.Error(err)
						}
						if waits[i-1] = time.Since(began); c.clients == 1 {
							time.Sleep(300 * time.Millisecond) // a trainer is busy between steps
						}
					}
				}
				reportCPU(b, "request", b.N, func() {
					var wg sync.WaitGroup
					for range c.clients {
						wg.Go(client)
					}
					wg.Wait()
				})
				slices.Sort(waits)
				b.ReportMetric(waits[b.N/2].Seconds()*1e3, "p50-ms")
				b.ReportMetric(waits[b.N*99/100].Seconds()*1e3, "p99-ms")
			})
		}
	}
}

// words returns text that compresses about as well as prose.
func words(size int) (text []byte) {
	for len(text) < size {
		text = fmt.Appendf(text, "%x ", rand.N(200)*2654435761%(1<<24))
	}
	return text[:size]
}
