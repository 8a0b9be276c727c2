//nolint:thelper // the functions in suite and serverTests are tests, not helpers
package store

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func record(t *testing.T, s *Store, name, results string) Run {
	t.Helper()
	r, err := s.BeginRun(t.Context(), RunInfo{Name: name})
	check(t, err)
	_, err = io.WriteString(r, results)
	check(t, errors.Join(err, r.Finish(Outcome{Status: Complete})))
	run, err := s.Run(t.Context(), fmt.Sprint(r.ID()))
	check(t, err)
	return run
}

func lastResults(t *testing.T, s *Store) (Run, string) {
	t.Helper()
	run, err := s.Run(t.Context(), "last")
	check(t, err)
	var b strings.Builder
	check(t, s.CopyResults(t.Context(), &b, run))
	return run, b.String()
}

func testRunComesBackAsWritten(t *testing.T, location string) {
	s := mustOpen(t, location)
	info := RunInfo{Name: "n", Input: "in", RecipeName: "r", Recipe: []byte("rewards: {}"), Version: "v"}
	outcome := Outcome{Status: Incomplete, Groups: 1, Rollouts: 2, Missing: 3, Calls: 4, Cost: 0.5, Summary: []byte("{}"), Report: "text", Error: "e"}
	want := strings.Repeat(`{"id":"q","step":3}`+"\n", 100) + "\n\xff\x00\r\n" + strings.Repeat("x", 3*chunkSize) + "\nno newline"
	for _, size := range []int{7, 4096, len(want)} {
		r, err := s.BeginRun(t.Context(), info)
		check(t, err)
		for part := range slices.Chunk([]byte(want), size) {
			if n, err := r.Write(part); n != len(part) || err != nil {
				t.Fatalf("Write of %d bytes: %d, %v", len(part), n, err)
			}
		}
		check(t, r.Finish(outcome))
		run, got := lastResults(t, s)
		if got != want || run.Results != 104 || !reflect.DeepEqual(run.RunInfo, info) || !reflect.DeepEqual(run.Outcome, outcome) {
			t.Errorf("in parts of %d: %+v with %d bytes, want %d", size, run, len(got), len(want))
		}
		_, err = r.Write([]byte("late\n"))
		wantError(t, err, "already finished")
		wantError(t, r.Finish(outcome), "already finished")
	}
	if n := count(t, s, `results WHERE group_id = 'q' AND step = 3`); n != 300 {
		t.Errorf("%d results have their id and step, want 300", n)
	}
}

func TestResultsAreStoredAsTheyArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := mustOpen(t, t.TempDir())
		r, err := s.BeginRun(t.Context(), RunInfo{})
		check(t, err)
		_, err = io.WriteString(r, "one\ntw")
		check(t, err)
		time.Sleep(2 * flushDelay)
		if run, got := lastResults(t, s); got != "one\n" || run.Status != Unfinished || !run.Finished.IsZero() {
			t.Errorf("got %q from %+v", got, run)
		}
	})
}

func TestIdentify(t *testing.T) {
	for line, want := range map[string][2]any{
		`{"id":"q1","step":12,"rollouts":[]}`: {"q1", int64(12)},
		`{"id":"a\"b\\\u00e9","step":0}`:      {`a"b\é`, int64(0)},
		`{"id":"","rollouts":[{"step":1}]}`:   {"", nil},
		`{"step":5}`:                          {nil, int64(5)},
		`{"line":7,"error":"\"id\":\"x\""}`:   {},
		`{"id":"cut`:                          {},
		`{"id":"q","step":1`:                  {"q", nil},
	} {
		if id, step := identify([]byte(line)); [2]any{id, step} != want {
			t.Errorf("%s: got %v and %v, want %v", line, id, step, want)
		}
	}
}

func testRunReferences(t *testing.T, location string) {
	s := mustOpen(t, location)
	for _, name := range []string{"twice", "twice", "1", "2026", "last", ""} {
		record(t, s, name, "")
	}
	for ref, want := range map[string]int64{"twice": 2, "1": 1, "2026": 4, "last": 6, "7": 0, "": 0} {
		if run, err := s.Run(t.Context(), ref); run.ID != want || errors.Is(err, ErrNoRun) != (want == 0) {
			t.Errorf("%q: got run %d, %v; want %d", ref, run.ID, err, want)
		}
	}
}

func testPruneGivesTheSpaceBack(t *testing.T, location string) {
	s := mustOpen(t, location)
	record(t, s, "", "kept\n")
	noise := fmt.Sprint(keyOf(1), keyOf(2)) // PostgreSQL compresses the rest to less than its empty tables take
	large := record(t, s, "", strings.Repeat(noise+strings.Repeat("x", 5000)+"\n", 2*stride+1))
	before, err := s.Size(t.Context())
	check(t, err)
	check(t, s.Put(t.Context(), keyOf(1), []byte("paid for")))

	if n, err := s.DeleteRuns(t.Context(), []int64{large.ID, 99}); n != 1 || err != nil {
		t.Fatalf("deleted %d runs, %v", n, err)
	}
	check(t, s.Shrink(t.Context()))
	after, err := s.Size(t.Context())
	check(t, err)
	if _, got := lastResults(t, s); got != "kept\n" || after > before/2 {
		t.Errorf("left %q in %d bytes of %d", got, after, before)
	}
	if err := s.CopyResults(t.Context(), io.Discard, large); !errors.Is(err, ErrNoRun) {
		t.Errorf("reading a pruned run: %v", err)
	}
	for want, until := range []time.Time{time.Now().Add(-time.Hour), time.Now()} {
		if n, err := s.DeleteCalls(t.Context(), until); n != want || err != nil {
			t.Errorf("deleted %d calls, %v; want %d", n, err, want)
		}
	}
}

func testPruningALiveRunDoesNotStopIt(t *testing.T, location string) {
	s := mustOpen(t, location)
	r, err := s.BeginRun(t.Context(), RunInfo{})
	check(t, err)
	_, err = s.DeleteRuns(t.Context(), []int64{r.ID()})
	check(t, err)
	next := record(t, s, "", "")
	_, err = io.WriteString(r, "dropped\n")
	check(t, errors.Join(err, r.Finish(Outcome{Status: Failed})))
	if n := count(t, s, "results"); n != 0 || next.ID == r.ID() {
		t.Errorf("%d results are left, and run %d followed run %d", n, next.ID, r.ID())
	}
}
