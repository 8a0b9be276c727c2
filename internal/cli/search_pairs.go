package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/collection"
	"github.com/assay/assay/internal/search/dense"
	"github.com/assay/assay/internal/search/pairs"
	"github.com/assay/assay/internal/slots"
)

type searchPairsCommand struct {
	Corpus  string `required:"" placeholder:"PATH" reads:"" help:"The passages: a corpus file, or an index's folder."`
	Queries string `required:"" placeholder:"FILE" reads:"" help:"The queries, with their relevant passages unless --qrels has those."`
	qrelsFlag
	Negatives   int `default:"1" placeholder:"N" range:"0..${max_top_k}" help:"The hard negatives in each row."`
	SkipHardest int `placeholder:"N" range:"0..${max_top_k}" help:"Pass over this many of the hardest, which may be relevant but unjudged."`
	rowsFlags
	workshopFlags
	denseFlags
}

func (*searchPairsCommand) Help() string {
	return `It writes a line of JSON for each query and relevant passage, with anchor, positive, negative_1 and so on, as sentence-transformers takes them. If a judged query or passage is left out, the exit code is 3.

Example:

  assay search pairs --corpus index --queries train.query.txt --qrels qrels.train.tsv --negatives 7 -o pairs.jsonl`
}

func (c *searchPairsCommand) checkFlags() error {
	return c.checkRows(filesOf(c.Corpus, c.Queries, c.Qrels, c.Recipe)...)
}

func (c *searchPairsCommand) Run(ctx context.Context, w *workshop) error {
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
	out, err := c.createRows(c.Quiet)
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
	if export.Rows == 0 && len(export.Missing) == 0 {
		return errors.New("there are no rows to write")
	} else if export.Rows == 0 {
		return fmt.Errorf("there are no rows to write; %s", export.Missing.first())
	}
	return out.deliver(&export, len(export.Missing) > 0)
}

func (c *searchPairsCommand) export(ctx context.Context, w *workshop, x *pairExport, queries []collection.Query, out io.Writer) error {
	plain, err := openSearch(ctx, w, c.Corpus)
	if err != nil {
		return err
	}
	corpus, ok := plain.(dense.Corpus)
	if !ok {
		return usagef("--corpus must be a corpus file or an index, since a service cannot fetch a passage by its id")
	}
	if x.passages, err = relevantPassages(corpus, queries); err != nil {
		return err
	}
	work := func() (err error) {
		x.miner = pairs.Miner{Negatives: c.Negatives, Skip: c.SkipHardest}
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

// A pairExport writes rows, and counts those that could not be made. It is what `assay search pairs --json` prints.
type pairExport struct {
	Rows    int      `json:"rows"`
	Missing failures `json:"missing,omitempty"`

	miner    pairs.Miner
	passages map[string]search.Passage
}

func (x *pairExport) String() string {
	return prose.Count(x.Rows, "row") + "\n" + listFailures("Left out", x.Missing)
}

// positives returns a query's relevant passages, and the ids of those that the corpus lacks.
func (x *pairExport) positives(q collection.Query) (found []search.Passage, lacking []string) {
	for _, id := range relevantIDs(q) {
		if p, ok := x.passages[id]; ok {
			found = append(found, p)
		} else {
			lacking = append(lacking, id)
		}
	}
	return found, lacking
}

func (x *pairExport) write(ctx context.Context, out io.Writer, queries []collection.Query, step func()) error {
	type mined struct {
		rows []pairs.Row
		loss error
	}
	return slots.Batches(ctx, queries, searchesAtOnce, func(ctx context.Context, q collection.Query) (mined, error) {
		defer step()
		positives, _ := x.positives(q)
		rows, err := x.miner.Rows(ctx, q.Text, positives)
		if _, failed := errors.AsType[*llm.Failure](err); failed || errors.Is(err, pairs.ErrUnfit) {
			return mined{loss: err}, nil
		}
		return mined{rows: rows}, err
	}, func(q collection.Query, m mined) error {
		positives, lacking := x.positives(q)
		for _, id := range lacking {
			x.Missing.add("no such passage", fmt.Sprintf("query %s: the corpus has no passage %.80q", q.ID, id))
		}
		if x.Rows += len(m.rows); m.loss != nil {
			for range positives {
				x.Missing.addCall("query "+q.ID, m.loss.Error())
			}
		}
		var lines []byte
		for _, row := range m.rows {
			lines = row.AppendJSON(lines)
		}
		_, err := out.Write(lines)
		return err
	})
}
