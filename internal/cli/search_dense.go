package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/search/dense"
)

// embedFlags say how passages and queries become vectors.
type embedFlags struct {
	Embedder      string `group:"Dense search:" placeholder:"MODEL" help:"The recipe's model that embeds passages and queries."`
	QueryPrefix   string `group:"Dense search:" placeholder:"TEXT" help:"What the embedder expects before a query, such as \"query: \". An index remembers it."`
	PassagePrefix string `group:"Dense search:" placeholder:"TEXT" help:"The same for a passage."`
}

// denseFlags put models in place of BM25, beside it or after it.
type denseFlags struct {
	embedFlags
	Hybrid      bool   `group:"Dense search:" help:"Fuse the embedder's ranking with that of BM25."`
	Reranker    string `group:"Dense search:" placeholder:"MODEL" help:"The recipe's model that reorders the best passages."`
	RerankDepth int    `group:"Dense search:" default:"50" placeholder:"N" range:"1..${max_top_k}" help:"How many passages it reorders."`
}

// embedder returns nil if the flags ask for none. It contacts nothing.
func (f *embedFlags) embedder(w *workshop) (*dense.Embedder, error) {
	if f.Embedder == "" {
		if f.QueryPrefix+f.PassagePrefix != "" {
			return nil, usagef("a prefix is for the model that --embedder names")
		}
		return nil, nil
	}
	model, err := w.model("embedder", f.Embedder)
	return &dense.Embedder{Model: model, QueryPrefix: f.QueryPrefix, PassagePrefix: f.PassagePrefix}, err
}

func embedCorpus(ctx context.Context, w *workshop, corpus dense.Corpus, e *dense.Embedder) (*dense.Index, error) {
	defer w.endStage()
	return dense.Build(ctx, corpus, *e, w.stage("Embedding passages", corpus.Len()))
}

// writeVectors embeds the passages of an index's file.
func writeVectors(ctx context.Context, w *workshop, e *dense.Embedder, index string, out io.Writer) error {
	corpus, err := bm25.OpenFile(index)
	if err != nil {
		return err
	}
	defer corpus.Close()
	vectors, err := embedCorpus(ctx, w, corpus, e)
	if err != nil {
		return err
	}
	return vectors.Save(out)
}

// check finds what is wrong with the flags, before any corpus is read.
func (f *denseFlags) check(w *workshop) error {
	switch {
	case f.Hybrid && f.Embedder == "":
		return usagef("--hybrid needs --embedder, to name the recipe's embedding model")
	case f.Reranker != "":
		if _, err := w.model("reranker", f.Reranker); err != nil {
			return err
		}
	}
	_, err := f.embedder(w)
	return err
}

func (f *denseFlags) usesModels() bool { return f.Embedder+f.Reranker != "" }

// openSearcher opens a source, and puts over it the models that the flags name.
func (f *denseFlags) openSearcher(ctx context.Context, w *workshop, source string) (search.Searcher, error) {
	if err := f.check(w); err != nil {
		return nil, err
	}
	plain, err := openSearch(ctx, w, source)
	if err != nil {
		return nil, err
	}
	return f.over(ctx, w, plain, source)
}

// searching does a command's work with a searcher. Plain search needs no store, so it makes none.
func (f *denseFlags) searching(ctx context.Context, w *workshop, source string, work func(search.Searcher) error) error {
	searcher, err := f.openSearcher(ctx, w, source)
	if ctx.Err() != nil && err != nil {
		return errInterrupted
	} else if err != nil {
		return err
	}
	if !f.usesModels() {
		return work(searcher)
	}
	return w.run(ctx, func() error { return work(searcher) })
}

// over returns the searcher that the flags ask for, given the plain one of a source.
func (f *denseFlags) over(ctx context.Context, w *workshop, plain search.Searcher, source string) (search.Searcher, error) {
	if !f.usesModels() {
		return plain, nil
	}
	if err := w.startCaching(ctx); err != nil {
		return nil, err
	}
	searcher, err := f.retriever(ctx, w, plain, source)
	if err != nil || f.Reranker == "" {
		return searcher, err
	}
	model, err := w.model("reranker", f.Reranker)
	return dense.Reranked{First: searcher, Model: model, Depth: f.RerankDepth}, err
}

func (f *denseFlags) retriever(ctx context.Context, w *workshop, plain search.Searcher, source string) (search.Searcher, error) {
	e, err := f.embedder(w)
	if e == nil || err != nil {
		return plain, err
	}
	corpus, ok := plain.(dense.Corpus)
	if !ok {
		return nil, usagef("--embedder needs an index or a corpus; a service does its own embedding")
	}
	var vectors *dense.Index
	if _, absent := os.Stat(filepath.Join(source, bm25.FileName)); absent == nil {
		vectors, err = dense.Open(ctx, filepath.Join(source, dense.FileName), corpus, *e)
	} else {
		vectors, err = embedCorpus(ctx, w, corpus, e)
	}
	if f.Hybrid {
		return dense.Hybrid{plain, vectors}, err
	}
	return vectors, err
}
