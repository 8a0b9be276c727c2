package generate

import (
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
)

func TestAQueryHolds24PassagesOf4000Bytes(t *testing.T) {
	var passages []search.Passage
	for i := range 25 {
		passages = append(passages, search.Passage{ID: strconv.Itoa(i), Text: strings.Repeat("kettle ", 1000)})
	}
	j := &job{Options: Options{Searcher: bm25.Of(passages), TopK: 25}}
	if err := j.retrieve(t.Context(), "kettle"); err != nil || len(j.passages) != 24 {
		t.Fatalf("got %d passages, %v", len(j.passages), err)
	}
	if n := len(strings.TrimSuffix(passageText(j.passages[0]), "…")); n < 3990 || n > 4000 {
		t.Errorf("a passage is cut to %d bytes", n)
	}
}
