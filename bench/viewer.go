package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// viewerPages records a million rollouts in a thousand steps, and asks a new
// server for each kind of page. The slowest answer counts, the first included.
func viewerPages(s *session) error {
	const groups, steps = 1_000_000 / groupSize, 1000
	input, store := filepath.Join(s.dir, "viewer.jsonl"), filepath.Join(s.dir, "viewer")
	f, err := os.Create(input)
	if err != nil {
		return err
	}
	w, rng := bufio.NewWriter(f), rand.New(rand.NewPCG(1, 1))
	for group := range groups {
		responses := make([]string, groupSize)
		for i := range responses {
			responses[i] = response(rng, group)
		}
		reference := fmt.Sprint(group)
		if group%20_000 == 19_999 {
			reference = "null" // a rare failure, for the filter to find
		}
		fmt.Fprintf(w, `{"id":"q%d","step":%d,"prompt":"Add them up.","reference":%s,"responses":[%s]}`+"\n", group, group*steps/groups, reference, strings.Join(responses, ","))
	}
	if err := errors.Join(w.Flush(), f.Close()); err != nil {
		return err
	}
	u, err := s.score(input, "math-concise", store, os.DevNull)
	if err != nil {
		return err
	}
	s.row("scoring and recording\t%.1f s, %.1f s of CPU, %d MB", u.Wall.Seconds(), u.CPU.Seconds(), u.PeakBytes/1e6)

	server, err := s.startServer("math", "--store", store)
	if err != nil {
		return err
	}
	defer server.stop()
	for _, path := range []string{
		"/", "/runs/1", "/runs/1/groups", "/runs/1/groups?from=120000", "/runs/1/groups?show=conflicted", "/runs/1/groups?show=failed",
		"/runs/1/groups?show=extreme", "/runs/1/groups?show=extreme&step=900", "/runs/1/groups?id=absent", "/runs/1/groups/99999",
	} {
		var times []time.Duration
		for range 5 {
			start := time.Now()
			if err := fetch(server.url + path); err != nil {
				return err
			}
			times = append(times, time.Since(start).Round(time.Millisecond))
		}
		s.row("%s\tfirst %v, median %v, at worst %v\t%s", path, times[0], median(times), slices.Max(times), s.verdict(slices.Max(times) < 300*time.Millisecond, "under 300 ms"))
	}
	if u, err = measured(s.assay, "report", "1", "--store", store, "-o", filepath.Join(s.dir, "run.html")); err != nil {
		return err
	}
	s.row("the offline file\t%.1f s, %d MB of memory", u.Wall.Seconds(), u.PeakBytes/1e6)
	return nil
}

func fetch(url string) error {
	reply, err := http.Get(url)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, reply.Status)
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}
