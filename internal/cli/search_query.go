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
	Source string   `arg:"" help:"An index's folder, a corpus file, or the URL of a /retrieve service."`
	Query  []string `arg:"" sep:"none" help:"What to look for."`
	TopK   int      `default:"10" placeholder:"N" help:"How many passages to print (default: ${default})."`
	JSON   bool     `help:"Print each passage whole, as a line of JSON."`
	workshopFlags
	denseFlags
}

func (*searchQueryCommand) Help() string {
	return `Example:

  assay search query index "who founded the American Psychological Association" --top-k 3`
}

func (c *searchQueryCommand) Run(ctx context.Context) error {
	if err := checkTopK(c.TopK, 1); err != nil {
		return err
	}
	w, err := c.open()
	defer w.close()
	if err != nil {
		return err
	}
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
