package dense

import (
	"cmp"
	"context"
	"slices"

	"github.com/assay/assay/internal/search"
)

const (
	// fusionOffset keeps one searcher's first place from outweighing the agreement of two.
	fusionOffset = 60
	// fusionDepth is the least that each searcher is asked for, so that a
	// shorter list of results is the start of a longer one.
	fusionDepth = 100
)

// A Hybrid is a [search.Searcher] by reciprocal rank fusion: a passage scores
// the sum of 1/(60 + rank) over the searchers that found it. Ranks need no
// common scale, which BM25 and cosines lack. Ties go to the smaller id.
type Hybrid []search.Searcher

// Search implements [search.Searcher].
func (h Hybrid) Search(ctx context.Context, query string, k int) ([]search.Hit, error) {
	var fused []search.Hit
	place := map[string]int{}
	for _, searcher := range h {
		hits, err := searcher.Search(ctx, query, max(k, fusionDepth))
		if err != nil {
			return nil, err
		}
		for i, hit := range hits {
			if _, seen := place[hit.ID]; !seen {
				place[hit.ID] = len(fused)
				fused = append(fused, search.Hit{Passage: hit.Passage})
			}
			fused[place[hit.ID]].Score += 1 / float64(fusionOffset+i+1)
		}
	}
	slices.SortFunc(fused, func(a, b search.Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID)) })
	return top(fused, k), nil
}

func top(hits []search.Hit, k int) []search.Hit { return hits[:max(0, min(k, len(hits)))] }
