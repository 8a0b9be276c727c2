package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/replay"
	"github.com/assay/assay/internal/store"
)

type replayCommand struct {
	Source string `arg:"" name:"run" help:"A run's id or name, or \"last\"; or a trainer's dump, as a file or - for standard input."`
	Recipe string `short:"r" placeholder:"FILE|NAME" help:"The recipe to try. Without it, the run's own."`
	Output string `short:"o" placeholder:"FILE" help:"Write the new results here as JSON Lines; - is standard output, even on a terminal."`
	Store  string `default:".assay" placeholder:"PATH|URL" help:"The store that holds the run (default: ${default})."`
	JSON   bool   `help:"Print what changed as JSON. Results then go only to -o."`
	Quiet  bool   `short:"q" help:"Show no summary unless something is missing."`

	Reading inputFlags `embed:"" group:"Reading a dump:"`
}

func (*replayCommand) Help() string {
	return `The scores stay as they are, so no model, sandbox or API key is needed. Weights, gates, weighting and the estimator may change. Results go to standard output when it is piped, and nothing is recorded.

Examples:

  assay replay last --recipe lighter-length.yaml
  assay replay 12 -r gd2po.yaml --json | jq .changes.flipped
  assay replay completions_00010.parquet -r recipe.yaml -o scores.jsonl`
}

func (c *replayCommand) Run(ctx context.Context) error {
	if c.JSON && c.Output == standardStream {
		return usagef("--json and -o - would share standard output; give -o a file")
	}
	if err := (&scoreCommand{Input: c.Source, Recipe: c.Recipe, Output: c.Output}).checkOutput(); err != nil {
		return err
	}
	out, err := createOutput(cmp.Or(c.Output, standardStream))
	if err != nil {
		return err
	}
	defer out.discard()
	var results io.Writer = out
	if c.Output == "" && (c.JSON || isTerminal(os.Stdout)) {
		results = io.Discard
	}

	var changes *replay.Report
	var notes []string
	err = interruptible(ctx, func() (err error) {
		if info, absent := os.Stat(c.Source); c.Source == standardStream || absent == nil && !info.IsDir() {
			changes, notes, err = c.dump(ctx, results)
		} else {
			changes, err = c.stored(ctx, results)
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
	switch {
	case c.JSON:
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(changes)
	case c.Quiet && changes.Complete():
	case c.Output != standardStream && isTerminal(os.Stdout):
		writeReplay(os.Stdout, changes, notes, c.Output)
	default:
		writeReplay(os.Stderr, changes, notes, c.Output)
	}
	if err == nil && !changes.Complete() {
		return errIncomplete
	}
	return err
}

func (c *replayCommand) dump(ctx context.Context, results io.Writer) (_ *replay.Report, notes []string, err error) {
	if c.Recipe == "" {
		return nil, nil, usagef("%s is a dump, which holds no recipe; give one with --recipe", inputName(c.Source))
	}
	e, err := engine.Load(c.Recipe, engine.Options{Cache: kit.Purpose{Replay: true}})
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
	s, err := (&runsCommand{Store: c.Store}).open(ctx)
	if errors.Is(err, errNoStore) {
		return nil, usagef("there is no file %s, and %w", c.Source, err)
	} else if err != nil {
		return nil, err
	}
	defer s.Close()
	run, err := s.Run(ctx, c.Source)
	if errors.Is(err, store.ErrNoRun) {
		return nil, usagef("there is no run or file %s; `assay runs` lists the runs", c.Source)
	} else if err != nil {
		return nil, err
	}
	var e *engine.Engine
	if c.Recipe != "" {
		if e, err = engine.Load(c.Recipe, engine.Options{Cache: kit.Purpose{Replay: true}, Run: run.Name}); err != nil {
			return nil, err
		}
	}
	return replay.Stored(ctx, s, run, e, results)
}
