//nolint:thelper // the functions in suite are tests, not helpers
package store

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/internal/skim"
)

// pairLine returns the result of a group of two. The first has a score, and the extra members.
func pairLine(id string, step int, advantage float64, extra, score string) string {
	return fmt.Sprintf(`{"id":%q,"step":%d,"rollouts":[{"reward":1,"advantage":%v,"kept":true%s,"scores":{"a":%s}},{"reward":0,"advantage":0,"kept":true,"scores":{}}]}`,
		id, step, advantage, extra, score)
}

const goodScore, lostScore = `{"value":2}`, `{"value":null,"error":"late: very"}`

func lastRun(t *testing.T, s *Store) Run {
	run, err := s.Run(t.Context(), "last")
	check(t, err)
	return run
}

func testTalliesFollowRetries(t *testing.T, location string) {
	s := mustOpen(t, location)
	good, lost := pairLine("q", 4, 1, "", goodScore), pairLine("q", 4, 1, "", lostScore)
	check(t, s.Record(t.Context(), request("r", "k", 1, lost)))
	check(t, s.Record(t.Context(), request("r", "k", 0, good)))
	check(t, s.Record(t.Context(), request("r", "k", 1, lost))) // worse, so it is dropped
	check(t, s.commitRequests(t.Context(), []*Request{request("r", "j", 1, lost), request("r", "j", 0, good)}))

	run := lastRun(t, s)
	all, _, err := s.Tallies(t.Context(), run, 10)
	check(t, err)
	if got := *all.At(skim.Key{Step: 4, Kind: skim.Values, Reward: "a"}); got != (skim.Tally{N: 2, Total: 4, Squares: 8, Last: 1}) || len(all) != 3 {
		t.Errorf("got %+v among %v", got, all)
	}
	if found, _, err := s.Find(t.Context(), run, Query{Filter: FailedGroups, Limit: 9}); len(found) > 0 || err != nil {
		t.Errorf("a replaced attempt is still failed: %v, %v", found, err)
	}
	_, err = s.DeleteRuns(t.Context(), []int64{run.ID})
	check(t, err)
	if all, _, err := s.Tallies(t.Context(), run, 10); len(all) > 0 || err != nil {
		t.Errorf("a prune left %v, %v", all, err)
	}
}

func testInputsMeetTheirResults(t *testing.T, location string) {
	s := mustOpen(t, location)
	r, err := s.BeginRun(t.Context(), RunInfo{})
	check(t, err)
	// Enough for several commits, all before the first result, as when whitening.
	input := func(i int) []byte { return fmt.Appendf(nil, "%100000d", i)[:min(i%7, 1)*100000] }
	const n = 40
	for i := range n {
		check(t, r.Input(input(i)))
	}
	for i := range n {
		fmt.Fprintln(r, i)
	}
	check(t, r.Finish(Outcome{Status: Complete}))

	i := 0
	for row, err := range s.Rows(t.Context(), lastRun(t, s)) {
		if check(t, err); !slices.Equal(row.Input, input(i)) || string(row.Line) != fmt.Sprintln(i) {
			t.Errorf("row %d has the line %q and another's input", i, row.Line)
		}
		i++
	}
	var picked []int
	for e, err := range s.Pick(t.Context(), lastRun(t, s), []int{9, 30, 2, 99, 7}, true) {
		if check(t, err); slices.Equal(e.Input, input(e.Seq)) {
			picked = append(picked, e.Seq)
		}
	}
	if i != n || !slices.Equal(picked, []int{9, 30, 2, 7}) {
		t.Errorf("got %d rows, and picked %v", i, picked)
	}
}

func testFind(t *testing.T, location string) {
	s := mustOpen(t, location)
	check(t, s.Record(t.Context(), request("r", "", 0,
		pairLine("a", 0, 0, "", goodScore), pairLine("b", 0, -3, `,"snr":0`, goodScore), `{"line":3,"error":"bad: row"}`,
		pairLine("a", 1, 1, `,"snr":1`, lostScore), pairLine("c", 1, 5, `,"snr":1`, goodScore))))
	run := lastRun(t, s)
	for _, c := range []struct {
		query Query
		want  string // the lines found, and where to go on
	}{
		{Query{Filter: AllGroups, Limit: 2}, "[0 1] 2"},
		{Query{Filter: AllGroups, From: 3, Limit: 2}, "[3 4] 0"},
		{Query{Filter: AllGroups, From: 9, Limit: 2}, "[] 0"},
		{Query{Filter: ConflictedGroups, Limit: 2}, "[1 3] 4"},
		{Query{Filter: FailedGroups, Limit: 9}, "[2 3] 0"},
		{Query{Filter: ExtremeGroups, Limit: 2}, "[4 1] 0"},
		{Query{Filter: ExtremeGroups, Step: new(int64(1)), Limit: 9}, "[4 3] 0"},
		{Query{Filter: AllGroups, Step: new(int64(2)), Limit: 9}, "[] 0"},
		{Query{Filter: AllGroups, ID: "a", Limit: 9}, "[0 3] 0"},
		{Query{Filter: AllGroups, ID: "a' OR ''='", Limit: 9}, "[] 0"},
	} {
		// A run from an older format has no flags, and must give the same.
		for _, run.tallied = range []bool{true, false} {
			found, next, err := s.Find(t.Context(), run, c.query)
			check(t, err)
			var seqs []int
			for _, e := range found {
				seqs = append(seqs, e.Seq)
			}
			if got := fmt.Sprint(seqs, next); got != c.want {
				t.Errorf("%+v, tallied %v: got %s, want %s", c.query, run.tallied, got, c.want)
			}
		}
	}
}

func testReports(t *testing.T, location string) {
	s := mustOpen(t, location)
	check(t, errors.Join(s.SaveReport(t.Context(), "eval", "a", []byte("1")), s.SaveReport(t.Context(), "audit", "b", nil)))
	all, err := s.Reports(t.Context())
	if check(t, err); len(all) != 2 || all[0].Kind != "audit" {
		t.Fatalf("got %+v", all)
	}
	if r, err := s.Report(t.Context(), all[1].ID); err != nil || r.Name != "a" || string(r.Body) != "1" {
		t.Errorf("got %+v, %v", r, err)
	}
	n, err := s.DeleteReports(t.Context(), time.Now())
	if _, gone := s.Report(t.Context(), all[1].ID); n != 2 || err != nil || !errors.Is(gone, ErrNoReport) {
		t.Errorf("removed %d, %v, and then got %v", n, err, gone)
	}
}
