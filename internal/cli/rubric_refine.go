package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/refine"
)

type rubricRefineCommand struct {
	Data   []string `arg:"" help:"Labelled files that \"assay eval\" reads; - is standard input."`
	Output string   `short:"o" required:"" placeholder:"DIR" help:"The folder for the rubric, its diff and its history."`
	Rounds int      `default:"10" placeholder:"N" help:"The most rounds of edits (default: ${default})."`
	Budget int      `placeholder:"N" help:"The most rows to judge, each counted once for every version (default: 50 times the data)."`
	JSON   bool     `help:"Print the result as JSON."`
	Seed   int64    `placeholder:"N" help:"Split and shuffle the data another way."`
	Form   string   `placeholder:"FORM" help:"Read the data in this form, as for \"assay eval\"."`
	Labels string   `placeholder:"COLUMN" help:"The column that labels each response (default: expected)."`
	workshopFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

func (*rubricRefineCommand) Help() string {
	return `The recipe has one reward of type pairwise or grade. A model reads that judge's misses and edits its rubric or guideline; --model names it, and without that it is the judge's own. Prompts that played no part then test the result, once.

Examples:

  assay rubric refine pairs.jsonl --recipe pairwise -o refined
  assay rubric refine grades.jsonl -r grade.yaml --model large --rounds 5 -o refined --json

Exit codes:

  0  finished, with a gain or without
  3  finished, with failed calls or rejected rows
  2  bad usage or recipe
  1  anything else`
}

func (c *rubricRefineCommand) Run(ctx context.Context) error {
	if c.Rounds < 1 || c.Budget < 0 {
		return usagef("--rounds and --budget must be 1 or more")
	}
	return interruptible(ctx, func() error {
		w, err := c.open()
		defer w.close()
		if err != nil {
			return err
		}
		search, err := c.prepare(w)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(c.Output, 0o777); err != nil {
			return usagef("-o: %w; name a folder", err)
		}
		var result *refine.Result
		if err := w.run(ctx, func() (err error) { result, err = search.Run(ctx); return err }); err != nil {
			return err
		}
		return c.deliver(result)
	})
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
		return nil, usagef("%s is the recipe's rubric, and would be overwritten; give -o another folder", path)
	}
	name := c.Model
	if name == "" && len(j.models) > 0 {
		name = j.models[0]
	}
	proposer, err := w.model("model", name)
	if err != nil {
		return nil, err
	}
	reading, err := c.Reading.optionsFor(e)
	if err != nil {
		return nil, err
	}
	set, err := eval.Load(c.Data, eval.LoadOptions{Reading: reading, Form: eval.Form(c.Form), Labels: c.Labels, Stdin: os.Stdin})
	if errors.Is(err, os.ErrNotExist) {
		return nil, usagef("%w; give a file of labelled responses, or - for standard input", err)
	} else if err != nil {
		return nil, err
	}
	open := func(r *rubric.Rubric, explain bool) (*engine.Engine, error) {
		e, _, err := w.steeredEngine(r, explain)
		return e, err
	}
	search, err := refine.New(refine.Judge{Open: open, Reward: j.reward, Start: j.rubric, Labels: j.labels}, proposer, set,
		refine.Options{Rounds: c.Rounds, Budget: c.Budget, Judging: eval.Options{Seed: c.Seed}, Stage: w.stage})
	if err != nil {
		return nil, usageError{err}
	}
	return search, nil
}

// refinedFile is the rubric's name in the output folder.
const refinedFile = "rubric.txt"

func (c *rubricRefineCommand) deliver(r *refine.Result) error {
	text := func(s string) func(*output) error {
		return func(out *output) error { _, err := fmt.Fprint(out, s); return err }
	}
	for _, file := range []struct {
		name  string
		write func(*output) error
	}{
		{"versions.jsonl", func(out *output) error { return writeJSONLines(out, r.Versions) }},
		{"proposals.jsonl", func(out *output) error { return writeJSONLines(out, r.Proposals) }},
		{"rubric.diff", text(rubric.Diff(refinedFile, r.Start, r.Best))},
		{refinedFile, text(r.Best.String())},
		{"result.json", func(out *output) error { return writeJSONLine(out, r) }},
	} {
		if err := c.write(file.name, file.write); err != nil {
			return err
		}
	}
	var err error
	if c.JSON {
		err = writeJSONLine(os.Stdout, r)
	} else {
		_, err = os.Stdout.WriteString(refineSummary(r, filepath.Join(c.Output, refinedFile)))
	}
	if err == nil && len(r.Failures)+len(r.Rejected) > 0 {
		return errIncomplete
	}
	return err
}

func (c *rubricRefineCommand) write(name string, fill func(*output) error) error {
	out, err := createOutput(filepath.Join(c.Output, name))
	if err != nil {
		return err
	}
	defer out.discard()
	if err := fill(out); err != nil {
		return err
	}
	return out.commit()
}
