package relevance

import (
	"cmp"
	"context"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search"
)

// A passage is a piece of evidence, ready to be compared with documents.
type passage struct {
	text string
	runs runs
}

// retrieve returns twice the passages that a frame takes, so that some can be withheld.
func (s *Settings) retrieve(ctx context.Context, g *assay.Group) (passages []passage, _ error) {
	if s.Student {
		return nil, nil
	}
	column, _ := g.Field(cmp.Or(s.EvidenceField, "evidence"))
	texts, limit := reward.Documents(column), 2*s.Passages
	if len(texts) == 0 && s.searcher != nil {
		hits, err := s.searcher.Search(ctx, reward.Query(g), limit)
		if err != nil {
			return nil, err
		}
		for _, hit := range hits {
			texts = append(texts, strings.TrimSpace(hit.Title+"\n"+hit.Text))
		}
	}
	for _, text := range texts[:min(limit, len(texts))] {
		passages = append(passages, passage{text, runsOf(text)})
	}
	return passages, nil
}

// apart returns the first k passages that are not the document, and how many it passed over.
func apart(passages []passage, document string, k int) (kept []string, withheld int) {
	if len(passages) == 0 {
		return nil, 0
	}
	own := runsOf(document)
	for _, p := range passages {
		switch {
		case len(kept) == k:
		case own.copies(p.runs):
			withheld++
		default:
			kept = append(kept, p.text)
		}
	}
	return kept, withheld
}

// runs are the distinct runs of three terms in a text. A shorter text is one run.
type runs map[[3]string]bool

func runsOf(text string) runs {
	terms, found := search.Tokens(text), runs{}
	for i := range max(len(terms)-2, 1) {
		var run [3]string
		copy(run[:], terms[i:])
		found[run] = true
	}
	return found
}

// copies reports whether four fifths of one text are in the other, as when one is
// an excerpt or has a title added. A mere phrase is in many texts, so it must
// make up half of the other too.
func (a runs) copies(b runs) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	shared := 0
	for run := range a {
		if b[run] {
			shared++
		}
	}
	const phrase = 6
	return 5*shared >= 4*len(a) && (len(a) >= phrase || 2*shared >= len(b))
}
