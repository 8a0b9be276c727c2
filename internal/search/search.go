// Package search is the vocabulary of retrieval: passages, hits, the one
// interface that every retriever meets, and how text is cut into terms.
package search

import (
	"context"
	"strings"
)

// A Passage is what is retrieved. Its ID is unique in its corpus.
type Passage struct{ ID, Title, Text string }

// Titled returns a passage as an embedder or a reranker reads it: its title, and then its text.
func (p Passage) Titled() string { return strings.TrimSpace(p.Title + " " + p.Text) }

// A Hit is a passage found for a query. A higher score is better.
type Hit struct {
	Passage
	Score float64
}

// A Searcher finds passages.
type Searcher interface {
	// Search returns at most k hits, best first, and the same ones each time.
	// Finding nothing is no error. It may be called from several goroutines.
	Search(ctx context.Context, query string, k int) ([]Hit, error)
}
