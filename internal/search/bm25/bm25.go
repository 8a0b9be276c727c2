// Package bm25 ranks passages by BM25, in Lucene's form:
//
//	Σ ln(1 + (N − df + ½)/(df + ½)) · tf (k1 + 1)/(tf + k1 (1 − b + b·len/avglen))
//
// over the distinct terms of a query. A passage's terms are those of its title
// and its text. Scores are exact: lengths are not rounded and nothing is pruned.
package bm25

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/search"
)

const (
	k1 = 1.2
	b  = 0.75
)

// Search returns the best k of the passages that share a term with the query.
// Ties go to the smaller id.
func (x *Index) Search(ctx context.Context, query string, k int) ([]search.Hit, error) {
	if k <= 0 {
		return nil, nil
	}
	var t *tally
	select {
	case t = <-x.tallies:
		defer func() { clear(t.scores); x.tallies <- t }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if t.scores == nil {
		t.scores = make([]float64, x.Len())
	}
	for _, text := range slices.Compact(slices.Sorted(slices.Values(search.Tokens(query)))) {
		if err := cmp.Or(ctx.Err(), x.add(t, text)); err != nil {
			return nil, err
		}
	}
	var hits []search.Hit
	for _, i := range x.best(t.scores, k) {
		p, err := x.Passage(i)
		if err != nil {
			return nil, err
		}
		hits = append(hits, search.Hit{Passage: p, Score: t.scores[i]})
	}
	return hits, nil
}

// A tally is the memory that one search works in.
type tally struct {
	scores []float64 // by passage
	buffer []byte
}

// add adds what a term gives to the score of each passage that has it.
func (x *Index) add(t *tally, text string) error {
	i, found := slices.BinarySearchFunc(x.terms, text, func(e term, text string) int { return strings.Compare(e.text, text) })
	if !found {
		return nil
	}
	list, err := x.block(x.Len()+i, t.buffer)
	if err != nil {
		return err
	}
	t.buffer = list
	n, df := float64(x.Len()), float64(x.terms[i].passages)
	weight := math.Log(1+(n-df+0.5)/(df+0.5)) * (k1 + 1)
	scores, norms := t.scores, x.norms
	for at, passage := 0, uint64(0); at < len(list); {
		// See appendPosting. Nearly all the time goes to postings of one byte.
		v := uint64(list[at])
		if at++; v >= 0x80 {
			v, at = uvarintAt(list, at-1)
		}
		count := v & countMask
		if count == 0 {
			count, at = uvarintAt(list, at)
		}
		if passage += v >> countBits; passage >= uint64(len(scores)) || count == 0 {
			return x.damaged()
		}
		tf := float64(int64(count))
		scores[passage] += weight * tf / (tf + norms[passage])
	}
	return nil
}

// best returns the k passages of the highest scores above 0, in order.
func (x *Index) best(scores []float64, k int) []int {
	var kept []int
	trim := func() {
		slices.SortFunc(kept, func(i, j int) int {
			return cmp.Or(cmp.Compare(scores[j], scores[i]), strings.Compare(x.ids[i], x.ids[j]))
		})
		kept = kept[:min(k, len(kept))]
	}
	floor := math.SmallestNonzeroFloat64
	for i, score := range scores {
		if score < floor {
			continue
		}
		if kept = append(kept, i); len(kept)/2 > k {
			trim()
			floor = scores[kept[k-1]]
		}
	}
	trim()
	return kept
}
