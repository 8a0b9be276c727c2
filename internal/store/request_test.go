//nolint:thelper // the functions in suite and serverTests are tests, not helpers
package store

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// request returns a request of two rollouts for each line.
func request(run, key string, missing int, lines ...string) *Request {
	r := &Request{Run: RunInfo{Name: run, Recipe: []byte("recipe")}, Rollouts: 2 * len(lines), Missing: missing}
	if key != "" {
		r.Key = []byte(key)
	}
	for _, line := range lines {
		r.Rows = append(r.Rows, Row{Input: []byte("{}"), Line: []byte(line + "\n")})
	}
	return r
}

func recall(t *testing.T, s *Store, key string) string {
	t.Helper()
	lines, err := s.Recall(t.Context(), []byte(key))
	check(t, err)
	return string(bytes.Join(lines, nil))
}

func testRetryReplacesItsAttempt(t *testing.T, location string) {
	s := mustOpen(t, location)
	for _, c := range []struct {
		why             string
		request         *Request
		lines, recalled string
		missing         int
	}{
		{"first attempt", request("r", "k", 2, "a", "b"), "a\nb\n", "", 2},
		{"no key", request("r", "", 1, "x"), "a\nb\nx\n", "", 3},
		{"no key again", request("r", "", 0, "x"), "a\nb\nx\nx\n", "", 3},
		{"worse retry", request("r", "k", 3, "c", "d"), "a\nb\nx\nx\n", "", 3},
		{"better retry", request("r", "k", 0, "e", "f"), "e\nf\nx\nx\n", "e\nf\n", 1},
		{"no rows", request("r", "empty", 0), "e\nf\nx\nx\n", "e\nf\n", 1},
	} {
		check(t, s.Record(t.Context(), c.request))
		run, lines := lastResults(t, s)
		n := len(c.lines) / 2
		got := fmt.Sprintln(run.ID, run.Status, run.Groups, run.Rollouts, run.Missing, run.Finished.Before(run.Started))
		if want := fmt.Sprintln(1, Served, n, 2*n, c.missing, false); got != want || lines != c.lines || recall(t, s, "k") != c.recalled {
			t.Errorf("%s: got %q and %q in %+v", c.why, lines, recall(t, s, "k"), run)
		}
	}
}

func testPruneRemovesAllOfAServedRun(t *testing.T, location string) {
	s := mustOpen(t, location)
	check(t, s.Record(t.Context(), request("r", "k", 0, "a")))
	_, err := s.DeleteRuns(t.Context(), []int64{1})
	check(t, err)
	for _, table := range []string{"runs", "results", "inputs", "requests"} {
		if n := count(t, s, table); n != 0 {
			t.Errorf("%d %s are left", n, table)
		}
	}
	check(t, s.Record(t.Context(), request("r", "k", 0, "b")))
	if run, lines := lastResults(t, s); run.ID != 2 || lines != "b\n" {
		t.Errorf("got %q in %+v", lines, run)
	}
}

// Replicas start together, then write the same runs, requests and replies in
// different orders, first alone and then beside a prune.
func testReplicasShareAStore(t *testing.T, location string) {
	const runs, requests = 3, 120
	replicas := make([]*Store, 4)
	var g errgroup.Group
	for i := range replicas {
		g.Go(func() (err error) {
			if replicas[i], err = Open(t.Context(), location); err == nil {
				t.Cleanup(func() { check(t, replicas[i].Close()) })
			}
			return err
		})
	}
	check(t, g.Wait())
	serve := func() {
		for n := range requests {
			for i, s := range replicas {
				key := fmt.Sprint((n*(6*i+1) + i) % requests * 7 % requests)
				g.Go(func() error { return s.Put(t.Context(), keyOf(key), nil) })
				g.Go(func() error { return s.Record(t.Context(), request(fmt.Sprint(len(key)), key, i, key, key)) })
			}
		}
	}
	serve()
	check(t, g.Wait())
	s := replicas[0]
	found, err := s.Runs(t.Context())
	check(t, err)
	var results, rollouts, missing int
	for _, r := range found {
		results, rollouts, missing = results+r.Results, rollouts+r.Rollouts, missing+r.Missing
	}
	if len(found) != runs || results != 2*requests || rollouts != 4*requests || missing != 0 || count(t, s, "inputs") != results || recall(t, s, "7") != "7\n7\n" {
		t.Errorf("got %+v", found)
	}
	for range 3 {
		serve()
		_, err := s.DeleteRuns(t.Context(), []int64{9, 8, 7, 6, 5, 4, 3, 2, 1})
		_, err2 := s.DeleteCalls(t.Context(), time.Now())
		check(t, errors.Join(err, err2, g.Wait()))
		if lines, all := count(t, s, "results JOIN runs ON id = run"), count(t, s, "results"); lines != all {
			t.Errorf("%d of %d results have a run", lines, all)
		}
	}
}

func testOddBytes(t *testing.T, location string) {
	s := mustOpen(t, location)
	line := `{"id":"a\u0000b"}` + "\xff\x00"
	for i, odd := range []string{"nul\x00", "bad\xff", "bad\xfe", "评分'\\"} {
		r := request(odd, strings.Repeat(odd, 5000), 0, line, `{"id":"`+odd+`"}`)
		r.Run.Recipe, r.Run.RecipeName, r.Rows[0].Input, r.Rows[1].Input = []byte(odd), odd, []byte(odd), nil
		check(t, s.Record(t.Context(), r))
		run, err := s.Run(t.Context(), odd)
		if err != nil || run.ID != int64(i+1) || !strings.HasPrefix(recall(t, s, string(r.Key)), line+"\n") {
			t.Errorf("%q: got %+v, %v", odd, run, err)
		}
	}
	r, err := s.BeginRun(t.Context(), RunInfo{Input: "\x00"})
	check(t, err)
	check(t, r.Finish(Outcome{Status: Failed, Error: "\x00\xff", Report: "\xff"}))
}
