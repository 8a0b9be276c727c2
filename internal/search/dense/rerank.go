package dense

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/search"
)

// Reranked is a [search.Searcher] that puts another's first Depth hits in the
// order of a model behind a rerank route. Later hits keep their order, and
// score 1, 2, 3 and so on below the model's lowest, so that sorting by score
// changes nothing.
type Reranked struct {
	First search.Searcher
	Model *llm.Model
	Depth int
}

// Search implements [search.Searcher]. If the model fails, so does the search:
// the first order is never passed off as the model's.
func (r Reranked) Search(ctx context.Context, query string, k int) ([]search.Hit, error) {
	hits, err := r.First.Search(ctx, query, max(k, r.Depth))
	if err != nil {
		return nil, err
	}
	hits = slices.Clone(hits)
	head := top(hits, r.Depth)
	if err := r.score(ctx, query, head); err != nil {
		return nil, err
	}
	slices.SortStableFunc(head, func(a, b search.Hit) int { return cmp.Compare(b.Score, a.Score) })
	for i := max(len(head), 1); i < len(hits); i++ {
		hits[i].Score = hits[i-1].Score - 1
	}
	return top(hits, k), nil
}

// score sends the hits in one request unless the server refuses its size, as a
// listwise model's scores compare only within a list.
func (r Reranked) score(ctx context.Context, query string, hits []search.Hit) error {
	if len(hits) == 0 {
		return nil
	}
	texts := make([]string, len(hits))
	for i, hit := range hits {
		texts[i] = hit.Titled()
	}
	scores, err := fit(ctx, texts, func(ctx context.Context, documents []any) ([]float64, error) {
		return llm.Post(ctx, r.Model, "rerank", map[string]any{"query": query, "documents": documents}, func(response any) ([]float64, error) {
			return readScores(response, len(documents))
		})
	})
	if err != nil {
		return err
	}
	for i, score := range scores {
		hits[i].Score = score
	}
	return nil
}

// readScores takes the form of llama.cpp and vLLM, or SGLang's bare list.
func readScores(response any, n int) ([]float64, error) {
	items, err := byIndex(response, "results", n)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, n)
	for i, item := range items {
		var ok bool
		if scores[i], ok = finite(item["relevance_score"]); !ok {
			scores[i], ok = finite(item["score"])
		}
		if !ok {
			return nil, fmt.Errorf("document %d has no finite relevance_score or score", i)
		}
	}
	return scores, nil
}
