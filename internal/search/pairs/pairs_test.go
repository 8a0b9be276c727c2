package pairs

import (
	"context"
	"errors"
	"testing"

	"github.com/assay/assay/internal/search"
)

type ranking []search.Passage

func (r ranking) Search(_ context.Context, _ string, k int) (hits []search.Hit, _ error) {
	for _, p := range r[:min(k, len(r))] {
		hits = append(hits, search.Hit{Passage: p})
	}
	return hits, nil
}

func TestRows(t *testing.T) {
	relevant := []search.Passage{{ID: "1", Title: "Emma", Text: "A novel."}, {ID: "2", Text: `"Austen"`}, {ID: "3", Text: "emma a novel."}}
	found := ranking{
		{ID: "1", Text: "the same id, as a service abridged it"},
		{ID: "4", Text: "hardest"},
		{ID: "5", Text: "EMMA  a novel."}, // a positive under another id
		{ID: "6", Text: " "},
		{ID: "7", Text: "Hardest"},
		{ID: "8", Text: "harder"},
		{ID: "9", Text: "hard"},
	}
	for _, test := range []struct {
		negatives, skip int
		want            string
		err             error
	}{
		{0, 0, ``, nil},
		{1, 0, `,"negative_1":"hardest"`, nil},
		{2, 1, `,"negative_1":"harder","negative_2":"hard"`, nil},
		{3, 1, ``, ErrUnfit},
	} {
		rows, err := Miner{found, test.negatives, test.skip}.Rows(t.Context(), "who?", relevant)
		var got []byte
		for _, row := range rows {
			got = row.AppendJSON(got)
		}
		want := `{"anchor":"who?","positive":"Emma A novel."` + test.want + "}\n" + `{"anchor":"who?","positive":"\"Austen\""` + test.want + "}\n"
		if test.err != nil {
			want = ""
		}
		if string(got) != want || !errors.Is(err, test.err) {
			t.Errorf("%d after %d: got %s, %v", test.negatives, test.skip, got, err)
		}
	}
}
