//nolint:thelper // these are tests in the suite, not helpers
package store

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func imageURI(fill string) string { return "data:image/png;base64," + strings.Repeat(fill, 1000) }

func wantImages(t *testing.T, s *Store, want int) {
	var n int
	if check(t, s.db.read(t.Context(), `SELECT count(*) FROM images`, nil, firstRow(&n))); n != want {
		t.Errorf("%d images, want %d", n, want)
	}
}

func wantInputs(t *testing.T, s *Store, run Run, want ...[]byte) {
	var got [][]byte
	for row, err := range s.Rows(t.Context(), run) {
		check(t, err)
		got = append(got, row.Input)
	}
	row, err := s.Row(t.Context(), run, 0)
	if check(t, err); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) || !bytes.Equal(row.Input, want[0]) {
		t.Errorf("got %.80q, want %.80q", got, want)
	}
}

func testImagesAreStoredOnce(t *testing.T, location string) {
	s, ctx, line := mustOpen(t, location), t.Context(), []byte("{}\n")
	shared := fmt.Appendf(nil, `{"images":[%q,%[1]q]}`, imageURI("A"))
	own := fmt.Appendf(nil, `{"image":%q,"text":%q}`, imageURI("B"), `"`+imageURI("A")+`"`)
	lookalike := fmt.Appendf(nil, `{"text":"%s%x"}`, stubStart, digest([]byte(imageURI("A"))))
	r, err := s.BeginRun(ctx, RunInfo{})
	check(t, err)
	for _, input := range [][]byte{shared, nil, own, lookalike, shared} {
		check(t, r.Input(input))
		_, err := r.Write(line)
		check(t, err)
	}
	check(t, r.Finish(Outcome{Status: Complete}))
	scored := lastRun(t, s)
	check(t, s.Record(ctx, &Request{Rows: []Row{{shared, line}}}))
	served := lastRun(t, s)

	wantImages(t, s, 3)
	wantInputs(t, s, scored, shared, nil, own, lookalike, shared)
	for e, err := range s.Pick(ctx, scored, []int{0, 2}, true) {
		if check(t, err); len(e.Input) > leastImage {
			t.Errorf("input %d holds its images", e.Seq)
		}
	}
	_, err = s.DeleteRuns(ctx, []int64{scored.ID})
	check(t, err)
	wantImages(t, s, 1)
	wantInputs(t, s, served, shared)
	_, err = s.DeleteRuns(ctx, []int64{served.ID})
	check(t, err)
	wantImages(t, s, 0)
}

func testFormatWithoutImagesOpens(t *testing.T, location string) {
	all := migrations
	migrations = all[:3]
	old, err := Open(t.Context(), location)
	migrations = all
	check(t, err)
	input := fmt.Appendf(nil, `{"image":%q}`, imageURI("A"))
	r, err := old.BeginRun(t.Context(), RunInfo{})
	check(t, err)
	check(t, old.db.write(t.Context(), func(t tx) error {
		return t.execEach(
			statement{insertInput, [][]any{{r.ID(), 0, input}}},
			statement{`INSERT INTO results (run, seq, line) VALUES ($1, 0, $2)`, [][]any{{r.ID(), []byte("{}\n")}}},
			statement{`UPDATE runs SET n_results = $1`, [][]any{{1}}})
	}))
	check(t, old.Close())

	s := mustOpen(t, location)
	wantInputs(t, s, lastRun(t, s), input)
	check(t, s.Record(t.Context(), &Request{Rows: []Row{{input, []byte("{}\n")}}}))
	wantInputs(t, s, lastRun(t, s), input)
	wantImages(t, s, 1)
}
