package cli

import (
	"bytes"
	"context"
	"os"

	"github.com/assay/assay/internal/eval"
)

type evalCommand struct {
	Data []string `arg:"" sep:"none" reads:"-" help:"Labelled files of one form; - is standard input."`
	recipeFlag
	Against   string  `placeholder:"FILE|NAME" hint:"${recipes}" help:"A second recipe, to compare with on the same data."`
	Threshold float64 `default:"0.5" placeholder:"X" help:"The least reward that accepts a response labelled right or wrong."`
	By        string  `placeholder:"COLUMN" help:"The column to split the accuracy by."`
	Misses    int     `default:"5" placeholder:"N" range:"0.." help:"How many of the worst misses to list."`
	stepFlags
	jsonFlag
	labelledFlags
}

func (*evalCommand) Help() string {
	return `The data is JudgeBench, RewardBench 2, RM-Bench, RAGTruth or PPE, scored by its own metric, or yours: rows with chosen and rejected, or with an expected label for each response. The recipe never sees a label.

Examples:

  assay eval cases.jsonl --recipe math
  assay eval gpt.jsonl claude.jsonl -r judge.yaml --against other.yaml --json
  assay eval solutions.jsonl -r visual-steps --step-labels step_labels --corrupt flip`
}

func (c *evalCommand) Run(ctx context.Context) error {
	go paceCollector(ctx, heldGarbage)
	if c.stepFlags != (stepFlags{}) {
		return interruptible(ctx, func() error { return c.runSteps(ctx) })
	}
	recipes := []string{c.Recipe}
	if c.Against != "" {
		recipes = append(recipes, c.Against)
	}
	return interruptible(ctx, func() error {
		s := &labelledSession{labelledFlags: &c.labelledFlags, files: c.Data}
		defer s.close()
		if err := s.open(ctx, recipes, eval.LoadOptions{By: c.By}); err != nil {
			return err
		}
		runs := make([]*eval.Run, len(recipes))
		for i, judge := range s.judges {
			if err := s.watch(ctx, func() (err error) { runs[i], err = judge.Run(ctx, s.set); return err }); err != nil {
				return err
			}
		}
		r, err := c.measure(s.set, runs)
		if err != nil {
			return usageError{err}
		}
		return c.deliver(ctx, s, r)
	})
}

func (c *evalCommand) measure(set *eval.Set, runs []*eval.Run) (*eval.Report, error) {
	opts := eval.MeasureOptions{Threshold: c.Threshold, Misses: c.Misses}
	r, err := eval.Measure(set, runs[0], opts)
	if err != nil {
		return nil, err
	}
	if r.Recipe = c.Recipe; c.Against == "" {
		return r, nil
	}
	if r.Comparison, err = eval.Compare(set, runs[0], runs[1], opts); err != nil {
		return nil, err
	}
	r.Comparison.Against.Recipe = c.Against
	return r, nil
}

// deliver prints the report, keeps it if there is a store, and returns the command's error.
func (c *evalCommand) deliver(ctx context.Context, s *labelledSession, r *eval.Report) error {
	var body bytes.Buffer
	if err := writeJSONLine(&body, r); err != nil {
		return err
	}
	if err := conclude(os.Stdout, evalSummary{r}, c.JSON, false); err != nil {
		return err
	}
	if s.cache.store != nil {
		if err := s.cache.store.SaveReport(ctx, "eval", stemOf(inputName(c.Data[0])), body.Bytes()); err != nil {
			return err
		}
	}
	if !r.Complete() {
		return errIncomplete
	}
	return nil
}
