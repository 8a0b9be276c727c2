package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

type searchQueryCommand struct {
	Source   string   `arg:"" reads:"" help:"An index's folder, a corpus file, or the URL of a /retrieve service."`
	Query    []string `arg:"" sep:"none" help:"What to look for."`
	topKFlag `set:"top_k=10"`
	jsonFlag
	workshopFlags
	denseFlags
}

func (*searchQueryCommand) Help() string {
	return `With --json, each passage is printed whole, as a line.

Example:

  assay search query index "who founded the American Psychological Association" --top-k 3`
}

func (c *searchQueryCommand) Run(ctx context.Context, w *workshop) error {
	return c.searching(ctx, w, c.Source, func(searcher search.Searcher) error {
		hits, err := searcher.Search(ctx, strings.Join(c.Query, " "), c.TopK)
		if err != nil {
			return err
		}
		return c.print(hits)
	})
}

func (c *searchQueryCommand) print(hits []search.Hit) (err error) {
	if len(hits) == 0 && !c.Quiet {
		fmt.Fprintln(os.Stderr, "No passage matches.")
	}
	oneLine := func(text string) string {
		return prose.Printable(prose.Shorten(strings.Join(strings.Fields(text), " "), 200))
	}
	for i, h := range hits {
		if c.JSON {
			err = writeJSONLine(os.Stdout, map[string]any{"id": h.ID, "title": h.Title, "text": h.Text, "score": h.Score})
		} else {
			_, err = fmt.Printf("%2d. %s (%.4g)\n    %s\n", i+1, oneLine("["+h.ID+"] "+h.Title), h.Score, oneLine(h.Text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
