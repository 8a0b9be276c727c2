package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/engine"
)

type scoreCommand struct {
	Input    string `arg:"" help:"Rollouts as JSON Lines, JSON, Parquet, CSV or TSV, gzipped or not; - is standard input."`
	Recipe   string `short:"r" required:"" placeholder:"FILE|NAME" help:"A recipe file, or a name from \"assay recipes\"."`
	Output   string `short:"o" placeholder:"FILE" help:"Write the results here as JSON Lines; - is standard output, even on a terminal."`
	Store    string `default:".assay" placeholder:"PATH|URL|none" help:"Where to record the run and cache model calls (default: ${default})."`
	Name     string `name:"run" placeholder:"NAME" help:"The run's name. A model with \"cache: step\" reuses replies only under one name or, without it, one input path."`
	NoInputs bool   `help:"Record the results without the rollouts behind them. The viewer then shows no text or lengths."`
	DryRun   bool   `help:"Count the model calls and tokens that a run would take, and make none."`
	Quiet    bool   `short:"q" help:"Show no progress, and no summary unless something is missing."`
	sandboxFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`

	bar progress
}

func (*scoreCommand) Help() string {
	return `Results go to standard output when it is piped. A terminal gets only the summary. Running again resumes: no answered model call is repeated.

Examples:

  assay score rollouts.jsonl --recipe math -o scores.jsonl
  assay score dump.parquet -r recipe.yaml --map reference=gold,id=question_id
  zcat rollouts.jsonl.gz | assay score - -r math | jq '.rollouts[].advantage'

Exit codes:

  0  everything was scored
  3  finished, with missing scores or rejected rows
  2  bad usage or recipe
  1  anything else`
}

func (c *scoreCommand) Run(ctx context.Context) error {
	var record recording
	e, err := engine.Load(c.Recipe, engine.Options{Cache: &record, Run: c.scope(), Log: os.Stderr, Progress: c.bar.addScored, DryRun: c.DryRun, AllowUnconfined: c.AllowUnconfined})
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
	if err := c.checkOutput(); err != nil {
		return err
	}
	out, err := createOutput(cmp.Or(c.Output, standardStream))
	if err != nil {
		return err
	}
	defer out.discard()
	r := report{input: inputName(c.Input), output: c.Output}
	var results io.Writer = out
	if r.discarded = c.Output == "" && isTerminal(os.Stdout); r.discarded {
		results = io.Discard
	}

	err = interruptible(ctx, func() error {
		err := c.score(ctx, e, &record, results, &r)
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
		r.writeForecast(os.Stdout)
		return nil
	}
	if !c.Quiet || !r.Complete() {
		to := os.Stderr
		if c.Output != standardStream && isTerminal(os.Stdout) {
			to = os.Stdout
		}
		r.write(to)
	}
	if !r.Complete() {
		return errIncomplete
	}
	return nil
}

// scope names the run for `cache: step`. Nothing says that two streams are one run.
func (c *scoreCommand) scope() string {
	if info, err := os.Stat(c.Input); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(c.Name, rand.Text())
	}
	return cmp.Or(c.Name, c.Input)
}

func (c *scoreCommand) checkOutput() error {
	output := cmp.Or(c.Output, standardStream)
	if sameFile(c.Input, output) || sameFile(c.Recipe, output) {
		return usagef("the results would overwrite the input or the recipe; give -o another file")
	}
	extension := strings.ToLower(filepath.Ext(strings.TrimSuffix(output, ".gz")))
	if slices.Contains([]string{".csv", ".tsv", ".parquet", ".xlsx"}, extension) {
		return usagef("results are JSON Lines, not %s; name the file .jsonl", extension)
	}
	return nil
}

func (c *scoreCommand) score(ctx context.Context, e *engine.Engine, record *recording, results io.Writer, r *report) error {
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
	r.notes, r.elapsed = reader.Notes(), time.Since(start)
	return nil
}

// interruptible runs work, and gives up on it soon after an interrupt, since a
// read from a pipe cannot be cancelled.
func interruptible(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(time.Second):
		return errInterrupted
	}
}

var errInterrupted = errors.New("interrupted")
