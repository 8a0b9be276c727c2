package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/search/dense"
)

type searchIndexCommand struct {
	Corpus []string `arg:"" sep:"none" reads:"" help:"The files of passages, or a folder with files named corpus*."`
	Output string   `short:"o" required:"" placeholder:"DIR" help:"Where to keep the index. One that is there is replaced."`
	workshopFlags
	embedFlags
}

func (*searchIndexCommand) Help() string {
	return `A corpus is JSON Lines, Parquet or a table with an id, a text and perhaps a title, or lines of an id, a tab and a text. The index holds the passages, so the corpus is not needed again.

Example:

  assay search index corpus.jsonl -o index`
}

func (c *searchIndexCommand) checkFlags() error {
	if c.Output == standardStream {
		return usagef("-o -: want a folder, for the index")
	}
	return nil
}

func (c *searchIndexCommand) Run(ctx context.Context, w *workshop) error {
	embedder, err := c.embedder(w)
	if err != nil {
		return err
	}
	passages, err := c.write(ctx, w, embedder)
	if err == nil && !c.Quiet {
		fmt.Fprintf(os.Stderr, "Indexed %s in %s.\n", prose.Count(passages, "passage"), c.Output)
	}
	return err
}

// write replaces nothing in the folder until the index and any vectors are whole.
func (c *searchIndexCommand) write(ctx context.Context, w *workshop, embedder *dense.Embedder) (passages int, err error) {
	if _, err := os.Stat(c.Output); err != nil {
		defer os.Remove(c.Output) // which fails unless it is empty
	}
	if err := os.MkdirAll(c.Output, 0o777); err != nil {
		return 0, usagef("-o %s: want a folder: %w", c.Output, err)
	}
	indexName, vectorsName := filepath.Join(c.Output, bm25.FileName), filepath.Join(c.Output, dense.FileName)
	removePartials(vectorsName)
	out, err := createOutput(indexName)
	if err != nil {
		return 0, err
	}
	defer out.discard()
	index := bm25.NewWriter(out)
	if err := readCorpus(ctx, w, c.Corpus, func(p search.Passage) error { passages++; return index.Add(p) }); err != nil {
		return 0, err
	}
	if err := index.Close(); err != nil {
		return 0, err
	}
	if embedder != nil {
		vectors, err := createOutput(vectorsName)
		if err != nil {
			return 0, err
		}
		defer vectors.discard()
		if err := w.run(ctx, func() error { return writeVectors(ctx, w, embedder, out.file.Name(), vectors) }); err != nil {
			return 0, err
		}
		if err := vectors.commit(); err != nil {
			return 0, err
		}
	}
	return passages, out.commit()
}
