package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/assay/assay/internal/engine"
)

type scoreCommand struct {
	Input string `arg:"" reads:"-" help:"Rollouts as JSON Lines, JSON, Parquet, CSV or TSV, gzipped or not; - is standard input."`
	recipeFlag
	rowsFlags
	storeFlag
	Name string `name:"run" placeholder:"NAME" help:"The run's name. A model with \"cache: step\" reuses replies only under one name or, without it, one input path."`
	noInputsFlag
	DryRun bool `help:"Count the model calls and tokens that a run would take, and make none."`
	quietFlag
	sandboxFlag

	Reading inputFlags `embed:"" group:"Reading the input:"`

	bar progress
}

func (*scoreCommand) Help() string {
	return `Each row is the result of a group. Running again resumes: no answered model call is repeated.

Examples:

  assay score rollouts.jsonl --recipe math -o scores.jsonl
  assay score dump.parquet -r recipe.yaml --map reference=gold,id=question_id
  zcat rollouts.jsonl.gz | assay score - -r math | jq '.rollouts[].advantage'`
}

func (c *scoreCommand) checkFlags() error { return c.checkRows(c.Input, c.Recipe) }

func (c *scoreCommand) Run(ctx context.Context) error {
	var record recording
	e, err := engine.Load(c.Recipe, engine.Options{
		Cache: &record, States: c.statesIn(&record), Run: cmp.Or(c.Name, scopeOf(c.Input)),
		Log: os.Stderr, Progress: c.bar.addScored, DryRun: c.DryRun, AllowUnconfined: c.AllowUnconfined,
	})
	if err != nil {
		return err
	}
	defer e.Close()
	garbage := uint64(16 << 20)
	if len(e.Usage()) > 0 {
		garbage = 6 << 20
	}
	go paceCollector(ctx, garbage)
	if c.DryRun {
		c.Output = os.DevNull
	}
	out, err := c.createRows(c.Quiet)
	if err != nil {
		return err
	}
	defer out.discard()
	r := scoreSummary{input: inputName(c.Input)}
	err = interruptible(ctx, func() error {
		err := c.score(ctx, e, &record, out, &r)
		if ctx.Err() != nil {
			err = errInterrupted
		} else if err == nil {
			err = out.commit()
		}
		return record.end(e, &r, err)
	})
	if err != nil {
		fmt.Fprint(os.Stderr, modelUsage(e.Usage()))
		return err
	}
	if c.DryRun {
		return conclude(os.Stdout, described{&r, r.forecast()}, c.JSON, false)
	}
	return out.conclude(&r, !r.Complete())
}

func (c *scoreCommand) score(ctx context.Context, e *engine.Engine, record *recording, results io.Writer, r *scoreSummary) error {
	start := time.Now()
	reader, err := c.Reading.open(c.Input, e)
	if err != nil {
		return err
	}
	defer reader.Close()
	if results, err = record.begin(ctx, c, e, results); err != nil {
		return err
	}
	groups := reader.Groups()
	if !c.NoInputs {
		groups = record.inputs(groups)
	}
	if !c.Quiet && isTerminal(os.Stderr) {
		c.bar.start(reader.Progress)
		defer c.bar.stop()
		groups = c.bar.counting(groups)
	}
	if r.Summary, err = e.Stream(ctx, groups, results); err != nil {
		return err
	}
	r.Notes, r.elapsed = reader.Notes(), time.Since(start)
	return nil
}
