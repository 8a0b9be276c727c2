package cli

import (
	"context"
	"io"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/replay"
)

type replayCommand struct {
	Source string `arg:"" name:"run" placeholder:"RUN|FILE" hint:"last" help:"A run's id or name, or \"last\"; or a trainer's dump, as a file or - for standard input."`
	Recipe string `short:"r" placeholder:"FILE|NAME" hint:"${recipes}" help:"The recipe to try. Without it, the run's own."`
	rowsFlags
	storeFlag
	quietFlag

	Reading inputFlags `embed:"" group:"Reading a dump:"`
}

func (*replayCommand) Help() string {
	return `The scores stay as they are, so no model, sandbox or API key is needed. Weights, gates, weighting and the estimator may change. Each row is the new result of a group, and nothing is recorded.

Examples:

  assay replay last --recipe lighter-length.yaml
  assay replay 12 -r gd2po.yaml --json | jq .changes.flipped
  assay replay completions_00010.parquet -r recipe.yaml -o scores.jsonl`
}

func (c *replayCommand) checkFlags() error { return c.checkRows(c.Source, c.Recipe) }

func (c *replayCommand) Run(ctx context.Context) error {
	out, err := c.createRows(c.Quiet)
	if err != nil {
		return err
	}
	defer out.discard()
	var changes *replay.Report
	var notes []string
	err = interruptible(ctx, func() (err error) {
		if namesFile(c.Source) {
			changes, notes, err = c.dump(ctx, out)
		} else {
			changes, err = c.stored(ctx, out)
		}
		switch {
		case ctx.Err() != nil:
			return errInterrupted
		case is[*replay.MismatchError](err):
			return usageError{err}
		case err != nil:
			return err
		}
		return out.commit()
	})
	if err != nil {
		return err
	}
	return out.conclude(described{changes, replaySummary(changes, notes)}, !changes.Complete())
}

func (c *replayCommand) dump(ctx context.Context, results io.Writer) (_ *replay.Report, notes []string, err error) {
	if c.Recipe == "" {
		return nil, nil, usagef("%s is a dump, which holds no recipe; give one with --recipe", inputName(c.Source))
	}
	e, err := engine.Load(c.Recipe, engine.Options{Replay: true})
	if err != nil {
		return nil, nil, err
	}
	reader, err := c.Reading.open(c.Source)
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	changes, err := replay.Dump(ctx, reader.Groups(), e, results)
	return changes, reader.Notes(), err
}

func (c *replayCommand) stored(ctx context.Context, results io.Writer) (*replay.Report, error) {
	s, run, err := c.openRun(ctx, c.Source)
	if is[usageError](err) {
		return nil, usagef("there is no file %s, and %w", c.Source, err)
	} else if err != nil {
		return nil, err
	}
	defer s.Close()
	var e *engine.Engine
	if c.Recipe != "" {
		if e, err = engine.Load(c.Recipe, engine.Options{Replay: true, Run: run.Name}); err != nil {
			return nil, err
		}
	}
	return replay.Stored(ctx, s, run, e, results)
}
