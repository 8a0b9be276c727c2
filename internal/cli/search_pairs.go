package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/collection"
	"github.com/assay/assay/internal/search/dense"
	"github.com/assay/assay/internal/search/pairs"
	"github.com/assay/assay/internal/search/service"
	"github.com/assay/assay/internal/slots"
)

type searchPairsCommand struct {
	Corpus    string `required:"" placeholder:"CORPUS|INDEX" help:"The passages: a corpus file, or an index's folder."`
	Queries   string `required:"" placeholder:"FILE" help:"The training queries, with their relevant passages unless --qrels has those."`
	Qrels     string `placeholder:"FILE" help:"Relevance judgements, in TREC's, Multi-CPR's or BEIR's form."`
	Output    string `short:"o" default:"-" placeholder:"FILE" help:"Write the rows here, not to standard output."`
	Negatives int    `default:"1" placeholder:"N" help:"The hard negatives in each row (default: ${default})."`
	Skip      int    `placeholder:"N" help:"Pass over this many of the hardest, which may be relevant but unjudged."`
	workshopFlags
	denseFlags
}

func (*searchPairsCommand) Help() string {
	return `It writes a line of JSON for each query and relevant passage, with anchor, positive, negative_1 and so on, as sentence-transformers takes them. If a judged query or passage is left out, the exit code is 3.

Example:

  assay search pairs --corpus index --queries train.query.txt --qrels qrels.train.tsv --negatives 7 -o pairs.jsonl`
}

func (c *searchPairsCommand) Run(ctx context.Context) error {
	if min(c.Negatives, c.Skip) < 0 || max(c.Negatives, c.Skip) > service.MaxTopK {
		return usagef("--negatives and --skip must be from 0 to %d", service.MaxTopK)
	}
	if err := checkSearchOutput(c.Output, c.Corpus, c.Queries, c.Qrels, c.Recipe); err != nil {
		return err
	}
	w, err := c.open()
	defer w.close()
	if err != nil {
		return err
	}
	if err := c.check(w); err != nil {
		return err
	}
	queries, err := collection.Queries(c.Queries, c.Qrels)
	if err != nil {
		return err
	}
	if queries = slices.DeleteFunc(queries, func(q collection.Query) bool { return len(relevantIDs(q)) == 0 }); len(queries) == 0 {
		return usagef("no query in %s has a relevant passage; give --qrels, or list each one's under `relevant`", c.Queries)
	}
	out, err := createOutput(c.Output)
	if err != nil {
		return err
	}
	defer out.discard()

	var export pairExport
	if err := c.export(ctx, w, &export, queries, out); ctx.Err() != nil {
		return errInterrupted
	} else if err != nil {
		return err
	}
	if export.rows == 0 {
		return fmt.Errorf("there are no rows to write; %w", export.firstLoss)
	}
	if err := out.commit(); err != nil {
		return err
	}
	if !c.Quiet {
		fmt.Fprintf(os.Stderr, "Wrote %s.\n", prose.Count(export.rows, "row"))
	}
	if export.lost > 0 {
		fmt.Fprintf(os.Stderr, "Left out %s. The first: %s\n", prose.Count(export.lost, "row"), prose.Printable(export.firstLoss.Error()))
		return errIncomplete
	}
	return nil
}

func (c *searchPairsCommand) export(ctx context.Context, w *workshop, x *pairExport, queries []collection.Query, out io.Writer) error {
	plain, release, err := openSearch(ctx, w, c.Corpus)
	if err != nil {
		return err
	}
	defer release()
	corpus, ok := plain.(dense.Corpus)
	if !ok {
		return usagef("--corpus must be a corpus file or an index, since a service cannot fetch a passage by its id")
	}
	if x.passages, err = relevantPassages(corpus, queries); err != nil {
		return err
	}
	work := func() (err error) {
		x.miner = pairs.Miner{Negatives: c.Negatives, Skip: c.Skip}
		if x.miner.Searcher, err = c.over(ctx, w, plain, c.Corpus); err != nil {
			return err
		}
		defer w.endStage()
		return x.write(ctx, out, queries, w.stage("Finding negatives", len(queries)))
	}
	if c.usesModels() {
		return w.run(ctx, work)
	}
	return work()
}

func relevantIDs(q collection.Query) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(q.Grades)), func(id string) bool { return q.Grades[id] <= 0 })
}

// relevantPassages fetches, by id, those that the queries name and the corpus has.
func relevantPassages(corpus dense.Corpus, queries []collection.Query) (map[string]search.Passage, error) {
	wanted, found := map[string]bool{}, map[string]search.Passage{}
	for _, q := range queries {
		for _, id := range relevantIDs(q) {
			wanted[id] = true
		}
	}
	for i := range corpus.Len() {
		p, err := corpus.Passage(i)
		if err != nil {
			return nil, err
		}
		if wanted[p.ID] {
			found[p.ID] = p
		}
	}
	return found, nil
}

// A pairExport writes rows, and counts those that could not be made.
type pairExport struct {
	miner      pairs.Miner
	passages   map[string]search.Passage
	rows, lost int
	firstLoss  error
}

func (x *pairExport) lose(rows int, q collection.Query, cause error) {
	if x.lost += rows; x.firstLoss == nil {
		x.firstLoss = fmt.Errorf("query %s: %w", q.ID, cause)
	}
}

func (x *pairExport) positives(q collection.Query) (found []search.Passage) {
	for _, id := range relevantIDs(q) {
		if p, ok := x.passages[id]; ok {
			found = append(found, p)
		} else {
			x.lose(1, q, fmt.Errorf("the corpus has no passage %.80q", id))
		}
	}
	return found
}

func (x *pairExport) write(ctx context.Context, out io.Writer, queries []collection.Query, step func()) error {
	type mined struct {
		rows []pairs.Row
		loss error
	}
	for batch := range slices.Chunk(queries, 64) {
		positives := make([][]search.Passage, len(batch))
		for i, q := range batch {
			positives[i] = x.positives(q)
		}
		results, err := slots.All(ctx, len(batch), func(ctx context.Context, i int) (mined, error) {
			defer step()
			rows, err := x.miner.Rows(ctx, batch[i].Text, positives[i])
			if _, failed := errors.AsType[*llm.Failure](err); failed || errors.Is(err, pairs.ErrUnfit) {
				return mined{loss: err}, nil
			}
			return mined{rows: rows}, err
		})
		if err != nil {
			return err
		}
		var lines []byte
		for i, m := range results {
			if x.rows += len(m.rows); m.loss != nil {
				x.lose(len(positives[i]), batch[i], m.loss)
			}
			for _, row := range m.rows {
				lines = row.AppendJSON(lines)
			}
		}
		if _, err := out.Write(lines); err != nil {
			return err
		}
	}
	return nil
}
