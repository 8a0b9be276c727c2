package relevance

import (
	"context"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/search"
)

// Evidence finds a query's passages as the reward does: in the row, or else by
// a searcher, which may be nil. The result gives at most k of them, apart from
// any copy of a document. The error is for judge.Missing.
func Evidence(ctx context.Context, query *assay.Group, searcher search.Searcher, k int) (func(document string) []string, error) {
	passages, err := (&Settings{Passages: k, searcher: searcher}).retrieve(ctx, query)
	return func(document string) []string {
		kept, _ := apart(passages, document, k)
		return kept
	}, err
}
