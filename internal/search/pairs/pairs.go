// Package pairs makes training rows for a retriever: a query, a passage that is
// relevant to it, and hard negatives, which a searcher ranks high although they
// are not known to be relevant.
//
// Multi-CPR trains its retriever on in-batch negatives alone, and its reranker
// on 7 retrieved ones. These rows serve both. The negatives are the highest
// ranked and not a sample, so there is nothing to seed.
package pairs

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

// A Row holds texts as dense search gives them to a model, less any prefix.
type Row struct {
	Anchor, Positive string
	Negatives        []string
}

// A Miner finds Negatives for each row, after passing over the first Skip.
// The very hardest are the likeliest to be relevant but unjudged.
type Miner struct {
	Searcher        search.Searcher
	Negatives, Skip int
}

// ErrUnfit marks a query that has no rows, since every column of a row must be filled.
var ErrUnfit = errors.New("it makes no rows")

// spare is how many hits are fetched beyond the need, in case some are copies.
const spare = 20

// Rows returns a row for each of a query's relevant passages. No negative is
// one of those, or a copy of one under another id, or a copy of another negative.
func (m Miner) Rows(ctx context.Context, query string, relevant []search.Passage) ([]Row, error) {
	var rows []Row
	ids, texts := map[string]bool{}, map[string]bool{"": true}
	isNew := func(p search.Passage) bool {
		text := strings.ToLower(prose.OneLine(p.Titled()))
		known := ids[p.ID] || texts[text]
		ids[p.ID], texts[text] = true, true
		return !known
	}
	for _, p := range relevant {
		if isNew(p) {
			rows = append(rows, Row{Anchor: query, Positive: p.Titled()})
		}
	}
	if len(rows) == 0 && len(relevant) > 0 {
		return nil, fmt.Errorf("%w: its passages are blank", ErrUnfit)
	}
	if len(rows) == 0 || m.Negatives == 0 {
		return rows, nil
	}

	hits, err := m.Searcher.Search(ctx, query, len(relevant)+m.Skip+m.Negatives+spare)
	if err != nil {
		return nil, err
	}
	var negatives []string
	for _, hit := range hits {
		if isNew(hit.Passage) {
			negatives = append(negatives, hit.Titled())
		}
	}
	if len(negatives) < m.Skip+m.Negatives {
		return nil, fmt.Errorf("%w: the search found %d of the %d negatives needed; ask for fewer", ErrUnfit, len(negatives), m.Skip+m.Negatives)
	}
	for i := range rows {
		rows[i].Negatives = negatives[m.Skip:][:m.Negatives]
	}
	return rows, nil
}

// AppendJSON appends the row as one line. Sentence-transformers goes by the
// order of the columns and not their names, so there are no others.
func (r Row) AppendJSON(b []byte) []byte {
	b = jsonx.AppendString(append(b, `{"anchor":`...), r.Anchor)
	b = jsonx.AppendString(append(b, `,"positive":`...), r.Positive)
	for i, negative := range r.Negatives {
		b = jsonx.AppendString(fmt.Appendf(b, `,"negative_%d":`, i+1), negative)
	}
	return append(b, "}\n"...)
}
