// Package dense searches with models: by the cosine of embeddings, by a fusion
// of several searchers' ranks, and by a reranker over another searcher's best.
//
// Search is exact: a query is compared with every passage. Multi-CPR's baseline
// trains on the cosine and then searches by distance between unscaled vectors;
// here every vector is scaled to length 1, so there is one similarity.
package dense

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/slots"
)

// maxValues bounds an index, which is held in memory, at 8 GiB.
const maxValues int64 = 1 << 31

// probeText is embedded with every corpus. Its vector tells whether a model is
// the one that made an index, whatever its name and wherever it is served.
const probeText = "Which river runs through the town where the author of this book was born?"

// A Corpus numbers its passages from 0. It must be safe for concurrent use.
type Corpus interface {
	Len() int
	Passage(i int) (search.Passage, error)
}

// An Index holds a vector for each passage of a corpus. It is a
// [search.Searcher], and safe for concurrent use.
type Index struct {
	corpus   Corpus
	embedder Embedder
	probe    []float32
	vectors  []float32 // [passage][dimension]
}

// Build embeds a corpus, and calls step, from any goroutine, after each
// passage. The batches are the same in every run, so the model's cache resumes
// one that was stopped. A passage that cannot be embedded is an error, since
// an index without it would quietly give worse results.
func Build(ctx context.Context, corpus Corpus, e Embedder, step func()) (*Index, error) {
	probe, err := e.embed(ctx, 0, probeText)
	if err != nil {
		return nil, fmt.Errorf("embedding: %w", err)
	}
	x, n := &Index{corpus: corpus, embedder: e, probe: probe[0]}, corpus.Len()
	if int64(n)*int64(len(x.probe)) > maxValues {
		return nil, fmt.Errorf("%s of %d dimensions are over the 8 GiB that dense search holds; search them through a /retrieve service",
			prose.Count(n, "vector"), len(x.probe))
	}
	x.vectors = make([]float32, n*len(x.probe))

	_, err = slots.Bounded(ctx, (n+batchSize-1)/batchSize, e.Model.Concurrency(), func(ctx context.Context, batch int) (struct{}, error) {
		return struct{}{}, x.fill(ctx, batch*batchSize, min((batch+1)*batchSize, n), step)
	})
	if err != nil {
		return nil, err
	}
	return x, nil
}

func (x *Index) fill(ctx context.Context, from, to int, step func()) error {
	var texts []string
	for i := from; i < to; i++ {
		p, err := x.corpus.Passage(i)
		if err != nil {
			return err
		}
		texts = append(texts, x.embedder.PassagePrefix+p.Titled())
	}
	vectors, err := x.embedder.embed(ctx, len(x.probe), texts...)
	if err != nil {
		return fmt.Errorf("embedding passages %d to %d: %w", from+1, to, err)
	}
	for i, vector := range vectors {
		copy(x.vector(from+i), vector)
		step()
	}
	return nil
}

func (x *Index) vector(i int) []float32 { return x.vectors[i*len(x.probe):][:len(x.probe)] }

// Search returns the k passages of the highest cosine with the query. Of equal
// passages the earlier in the corpus comes first. A blank query finds nothing.
func (x *Index) Search(ctx context.Context, query string, k int) ([]search.Hit, error) {
	if query = strings.TrimSpace(query); query == "" || k <= 0 {
		return nil, nil
	}
	embedded, err := x.embedder.embed(ctx, len(x.probe), x.embedder.QueryPrefix+query)
	if err != nil {
		return nil, err
	}
	var hits []search.Hit
	for _, m := range x.nearest(embedded[0], min(k, x.corpus.Len())) {
		p, err := x.corpus.Passage(m.passage)
		if err != nil {
			return nil, err
		}
		hits = append(hits, search.Hit{Passage: p, Score: m.cosine})
	}
	return hits, nil
}

type match struct {
	passage int
	cosine  float64
}

// nearest gathers whatever beats the kth best so far, and weeds at twice k.
func (x *Index) nearest(query []float32, k int) []match {
	best, floor := make([]match, 0, 2*k), -2.0
	weed := func() {
		slices.SortFunc(best, func(a, b match) int { return cmp.Or(cmp.Compare(b.cosine, a.cosine), a.passage-b.passage) })
		best = best[:k]
	}
	for i := range x.corpus.Len() {
		if cosine := dot(query, x.vector(i)); cosine > floor {
			if best = append(best, match{i, cosine}); len(best) == 2*k {
				weed()
				floor = best[k-1].cosine
			}
		}
	}
	weed()
	return best
}
