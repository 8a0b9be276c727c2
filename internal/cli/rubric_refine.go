package cli

import (
	"cmp"
	"context"
	"io"
	"path/filepath"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/refine"
)

type rubricRefineCommand struct {
	Data   []string `arg:"" sep:"none" reads:"-" help:"Labelled files of one form, as \"assay eval\" reads them; - is standard input."`
	Output string   `short:"o" required:"" placeholder:"DIR" help:"The folder for the rubric, its diff and its history."`
	Rounds int      `default:"10" placeholder:"N" range:"1.." help:"The most rounds of edits."`
	Budget int      `placeholder:"N" range:"1.." help:"The most rows to judge, each counted once for every version. Without it, 50 times the data."`
	labelFlags
	seedFlag
	jsonFlag
	modelFlag
	scoringFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

func (*rubricRefineCommand) Help() string {
	return `The recipe has one reward of type pairwise or grade. A model reads that judge's misses and edits its rubric or guideline; --model names it, and without that it is the judge's own. Prompts that played no part then test the result, once.

Examples:

  assay rubric refine pairs.jsonl --recipe pairwise -o refined
  assay rubric refine grades.jsonl -r grade.yaml --model large --rounds 5 -o refined --json`
}

func (c *rubricRefineCommand) Run(ctx context.Context, w *workshop) error {
	search, err := c.prepare(w)
	if err != nil {
		return err
	}
	files, err := createFolder(c.Output, []string{"versions.jsonl", "proposals.jsonl", "rubric.diff", refinedFile, "result.json"}, c.Data...)
	defer files.discard()
	if err != nil {
		return err
	}
	var r *refine.Result
	if err := w.run(ctx, func() (err error) { r, err = search.Run(ctx); return err }); err != nil {
		return err
	}
	text := func(name, text string) error { _, err := io.WriteString(files[name], text); return err }
	if err := cmp.Or(
		writeJSONLines(files["versions.jsonl"], r.Versions), writeJSONLines(files["proposals.jsonl"], r.Proposals), writeJSONLine(files["result.json"], r),
		text("rubric.diff", rubric.Diff(refinedFile, r.Start, r.Best)), text(refinedFile, r.Best.String()),
	); err != nil {
		return err
	}
	return files.deliver(described{r, refineSummary(r, filepath.Join(c.Output, refinedFile))}, c.JSON, len(r.Missing)+len(r.Rejected) > 0)
}

// prepare reads the recipe and the data, and calls no model.
func (c *rubricRefineCommand) prepare(w *workshop) (*refine.Search, error) {
	e, j, err := w.steeredEngine(nil, false)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	// The result is written even if it fails the test, so it must not replace the start.
	if path := filepath.Join(c.Output, refinedFile); sameFile(j.file, path) {
		return nil, usagef("-o %s: it would overwrite the recipe's rubric %s; name another folder", c.Output, path)
	}
	proposer, err := j.editor(w, c.Model)
	if err != nil {
		return nil, err
	}
	reading, err := c.Reading.optionsFor(e)
	if err != nil {
		return nil, err
	}
	set, err := c.loadLabelled(c.Data, eval.LoadOptions{Reading: reading})
	if err != nil {
		return nil, err
	}
	search, err := refine.New(j.refinable(w), proposer, set,
		refine.Options{Rounds: c.Rounds, Budget: c.Budget, Judging: eval.Options{Seed: int64(c.Seed)}, Stage: w.stage})
	if err != nil {
		return nil, usageError{err}
	}
	return search, nil
}

// refinedFile is the rubric's name in the output folder.
const refinedFile = "rubric.txt"
