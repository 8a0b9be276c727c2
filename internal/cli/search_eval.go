package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/collection"
	"github.com/assay/assay/internal/search/measure"
	"github.com/assay/assay/internal/slots"
)

type searchEvalCommand struct {
	Corpus  string `placeholder:"PATH|URL" reads:"" help:"What to search: an index's folder, a corpus file, or a /retrieve service."`
	Queries string `placeholder:"FILE" reads:"" help:"The queries, with their relevant passages unless --qrels has those."`
	qrelsFlag
	RunFile   string `name:"trec-run" placeholder:"FILE" reads:"" help:"Measure this TREC run in place of searching."`
	Distances bool   `help:"The run holds distances, so lower is better."`
	TopK      int    `default:"100" placeholder:"N" range:"10..${max_top_k}" help:"How many passages a search returns."`
	Output    string `short:"o" placeholder:"FILE" help:"Also write what was found, as a TREC run."`
	jsonFlag
	workshopFlags
	denseFlags
}

func (*searchEvalCommand) Help() string {
	return `It prints nDCG, MRR, recall and hit rate as trec_eval computes them, with 95% intervals; --top-k 1000 adds recall@1000 and hit@1000. A judged query for which nothing is found scores 0. One whose search fails is left out and counted, and the exit code is 3.

Examples:

  assay search eval --corpus corpus.jsonl --queries dev.jsonl --json
  assay search eval --trec-run run.txt --qrels qrels.dev.tsv`
}

func (c *searchEvalCommand) checkFlags() error {
	switch {
	case (c.Corpus == "") == (c.RunFile == ""):
		return usagef("give either --corpus, to search, or --trec-run")
	case c.Queries == "" && (c.Corpus != "" || c.Qrels == ""):
		return usagef("give --queries; with --trec-run, --qrels will do")
	case c.RunFile != "" && (c.usesModels() || c.Hybrid):
		return usagef("--trec-run is measured as it stands; --embedder, --hybrid and --reranker go with --corpus")
	case c.Distances && c.RunFile == "":
		return usagef("--distances describes --trec-run")
	case c.Output != "" && (c.RunFile != "" || c.Output == standardStream):
		return usagef("-o names a file for what a search of --corpus finds")
	}
	return checkOverwrite("-o", c.Output, filesOf(c.Corpus, c.Queries, c.Qrels, c.Recipe)...)
}

// A searchTrial is what is measured, by query id.
type searchTrial struct {
	judged   map[string]measure.Grades
	rankings map[string][]string
	unjudged int
	missing  failures // of queries that are no longer in judged
}

func (c *searchEvalCommand) Run(ctx context.Context, w *workshop) error {
	t := &searchTrial{judged: map[string]measure.Grades{}, rankings: map[string][]string{}}
	queries, err := c.judgedQueries(t)
	if err != nil {
		return err
	}
	if c.RunFile != "" {
		err = c.readRun(t)
	} else {
		err = c.searching(ctx, w, c.Corpus, func(searcher search.Searcher) error { return c.ask(ctx, w, searcher, t, queries) })
	}
	if err != nil {
		return err
	}
	return c.report(t)
}

func (c *searchEvalCommand) judgedQueries(t *searchTrial) (judged []collection.Query, err error) {
	if c.Queries == "" {
		t.judged, err = collection.Judgements(c.Qrels)
		return nil, err
	}
	all, err := collection.Queries(c.Queries, c.Qrels)
	if err != nil {
		return nil, err
	}
	for _, q := range all {
		if len(q.Grades) > 0 {
			judged, t.judged[q.ID] = append(judged, q), q.Grades
		}
	}
	if t.unjudged = len(all) - len(judged); len(judged) == 0 {
		return nil, usagef("no query in %s is judged; give --qrels, or list each one's passages under `relevant`", c.Queries)
	}
	return judged, nil
}

func (c *searchEvalCommand) readRun(t *searchTrial) error {
	run, err := collection.Run(c.RunFile, c.Distances)
	if err != nil {
		return err
	}
	var rises, falls bool
	for query, hits := range run {
		t.rankings[query] = measure.Rank(hits)
		if c.Queries == "" && t.judged[query] == nil {
			t.unjudged++
		}
		for i := 1; i < len(hits); i++ {
			rises, falls = rises || hits[i].Score > hits[i-1].Score, falls || hits[i].Score < hits[i-1].Score
		}
	}
	if rises && !falls {
		fmt.Fprintln(os.Stderr, "Every query's worst passage comes first in this run. Give --distances if, and only if, it holds distances or ranks.")
	}
	return nil
}

// ask puts the queries to a searcher, and writes the run if that is wanted.
func (c *searchEvalCommand) ask(ctx context.Context, w *workshop, searcher search.Searcher, t *searchTrial, queries []collection.Query) (err error) {
	var out *output
	if c.Output != "" {
		if out, err = createOutput(c.Output); err != nil {
			return err
		}
		defer out.discard()
	}
	step := w.stage("Searching", len(queries))
	defer w.endStage()
	type result struct {
		hits    []search.Hit
		failure error // of this query alone; a damaged index stops them all
	}
	asked := 0
	err = slots.Batches(ctx, queries, searchesAtOnce, func(ctx context.Context, q collection.Query) (result, error) {
		defer step()
		hits, err := searcher.Search(ctx, q.Text, c.TopK)
		if _, failed := errors.AsType[*llm.Failure](err); failed {
			return result{failure: err}, nil
		}
		return result{hits: hits}, err
	}, func(q collection.Query, r result) error {
		asked++
		if r.failure != nil {
			t.missing.addCall("query "+q.ID, r.failure.Error())
			if delete(t.judged, q.ID); len(t.rankings) == 0 && asked == min(searchesAtOnce, len(queries)) {
				return fmt.Errorf("no search succeeded: %s", t.missing.first())
			}
			return nil
		}
		if t.rankings[q.ID] = measure.Rank(r.hits); out != nil {
			return collection.WriteRun(out, q.ID, r.hits)
		}
		return nil
	})
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil || out == nil:
		return err
	}
	return out.commit()
}

func (c *searchEvalCommand) report(t *searchTrial) (err error) {
	empty := 0
	for query := range t.judged {
		if len(t.rankings[query]) == 0 {
			empty++
		}
	}
	intervals := map[string][2]float64{}
	figures := map[string]any{"queries": len(t.judged), "empty": empty, "unjudged": t.unjudged, "intervals": intervals}
	var table strings.Builder
	fmt.Fprintf(&table, "Queries: %d measured, %d of them with nothing found; %d not judged.\n\n%-12s %-7s 95%% interval\n", len(t.judged), empty, t.unjudged, "metric", "mean")
	for _, m := range measure.Usual(c.TopK) {
		mean, low, high := m.Mean(t.rankings, t.judged)
		figures[m.String()], intervals[m.String()] = mean, [2]float64{low, high}
		fmt.Fprintf(&table, "%-12s %.4f  %.4f to %.4f\n", m, mean, low, high)
	}
	if len(t.missing) > 0 {
		figures["missing"] = t.missing
	}
	err = conclude(os.Stdout, described{figures, table.String()}, c.JSON, false)
	if found, _, _ := (measure.Metric{Kind: "hit", K: c.TopK}).Mean(t.rankings, t.judged); found == 0 {
		fmt.Fprintln(os.Stderr, "No query found a relevant passage. Check that the judgements use the same ids as the queries and the passages.")
	}
	if err == nil && len(t.missing) > 0 {
		os.Stderr.WriteString(listFailures("Left out, because the search failed", t.missing))
		return errIncomplete
	}
	return err
}
