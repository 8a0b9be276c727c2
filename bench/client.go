package main

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/llm/mock"
)

// client measures the command against the mock server, which runs in this
// process. Every run judges JudgeBench pairs in both orders, with the store on.
func client(s *session) error {
	pairs, err := readJudgeBench()
	if err != nil {
		return err
	}
	run := func(server *mock.Server, groups, concurrency int) (judgedRun, error) {
		input := filepath.Join(s.dir, "pairs.jsonl")
		if err := writePairs(input, pairs, groups); err != nil {
			return judgedRun{}, err
		}
		listening := httptest.NewServer(server)
		defer listening.Close()
		return s.judge(input, fmt.Sprintf("{url: %q, model: mock, concurrency: %d}", listening.URL, concurrency))
	}
	// Replies take from half to one and a half times the mean.
	around := func(mean time.Duration) func(*mock.Request) time.Duration {
		return func(*mock.Request) time.Duration { return mean/2 + rand.N(mean) }
	}
	busy := func(server *mock.Server) float64 {
		stats := server.Stats()
		return 100 * stats.Busy.Seconds() / stats.Last.Sub(stats.First).Seconds() / float64(server.Slots)
	}

	server := &mock.Server{Latency: around(200 * time.Millisecond), Slots: 64}
	r, err := run(server, 3000, 64)
	if err != nil {
		return err
	}
	each := r.CPU.Seconds() * 1e3 / float64(server.Stats().Requests)
	s.row("CPU for each call\t%.2f ms\t%s", each, s.verdict(each <= 1, "1 ms"))
	s.row("64 slots, kept busy\t%.1f%%\t%s", busy(server), s.verdict(busy(server) >= 95, "95%"))

	server = &mock.Server{Latency: around(200 * time.Millisecond), Slots: 16, Reject: true}
	if _, err = run(server, 600, 64); err != nil {
		return err
	}
	wasted := 100 * float64(server.Stats().Rejected) / float64(server.Stats().Requests)
	s.row("429 beyond 16 slots, kept busy\t%.1f%%\t%s", busy(server), s.verdict(busy(server) >= 85, "85%"))
	s.row("429 beyond 16 slots, calls wasted\t%.1f%%\t%s", wasted, s.verdict(wasted < 10, "10%"))

	server = &mock.Server{Latency: around(2 * time.Second)}
	if r, err = run(server, 3000, 1000); err != nil {
		return err
	}
	s.row("memory with %d calls in flight\t%d MB\t%s", server.Stats().Peak, r.PeakBytes/1e6,
		s.verdict(server.Stats().Peak == 1000 && 0 < r.PeakBytes && r.PeakBytes < 100e6, "100 MB at 1,000"))

	var sent atomic.Int64
	clean, err := run(&mock.Server{Script: func(r *mock.Request) mock.Reply {
		sent.Add(int64(len(r.Body)))
		return mock.Reply{}
	}}, 3000, 64)
	if err != nil {
		return err
	}
	s.row("CPU for each call, with instant replies\t%.2f ms\t%.0f calls a second", clean.CPU.Seconds()*1e3/6000, 6000/clean.Wall.Seconds())
	size := float64(sent.Load()) / 3000 / 1e3
	s.row("sent for each pair, both orders\t%.1f kB\t%s", size, s.verdict(size <= 20, "20 kB"))
	if r, err = run(&mock.Server{FaultRate: 0.2}, 3000, 64); err != nil {
		return err
	}
	var missing, changed int
	for i, result := range r.results {
		for j, o := range result.Rollouts {
			if o.Reward == nil {
				missing++
			} else if !reflect.DeepEqual(o.Reward, clean.results[i].Rollouts[j].Reward) {
				changed++
			}
		}
	}
	s.row("20%% faults, of 6,000 scores\t%d missing, %d changed, after %d faults\t%s", missing, changed, r.summary.Models[0].Faults,
		s.verdict(missing < 6 && changed == 0, "under 0.1% missing, none changed"))
	return nil
}
