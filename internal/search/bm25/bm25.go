// Package bm25 ranks passages by BM25.
package bm25

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/assay/assay/internal/search"
)

// An Index is a [search.Searcher].
type Index struct {
	passages []search.Passage
	lengths  []float64
	total    float64
	counts   map[string]map[int]float64
}

// Of indexes passages in memory.
func Of(passages []search.Passage) *Index {
	x := &Index{passages: passages, counts: map[string]map[int]float64{}}
	for i, p := range passages {
		terms := search.Tokens(p.Title + " " + p.Text)
		x.lengths, x.total = append(x.lengths, float64(len(terms))), x.total+float64(len(terms))
		for _, t := range terms {
			if x.counts[t] == nil {
				x.counts[t] = map[int]float64{}
			}
			x.counts[t][i]++
		}
	}
	return x
}

// Search returns the best k passages that share a term with the query.
func (x *Index) Search(_ context.Context, query string, k int) ([]search.Hit, error) {
	n, scores := float64(len(x.passages)), map[int]float64{}
	for _, t := range slices.Compact(slices.Sorted(slices.Values(search.Tokens(query)))) {
		df := float64(len(x.counts[t]))
		for i, tf := range x.counts[t] {
			scores[i] += math.Log(1+(n-df+0.5)/(df+0.5)) * tf * 2.2 / (tf + 1.2*(0.25+0.75*x.lengths[i]*n/x.total))
		}
	}
	var hits []search.Hit
	for i, s := range scores {
		hits = append(hits, search.Hit{Passage: x.passages[i], Score: s})
	}
	slices.SortFunc(hits, func(a, b search.Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID)) })
	return hits[:min(max(k, 0), len(hits))], nil
}
