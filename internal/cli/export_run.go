package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/export/scored"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/store"
)

// runExportFlags are shared by the exports that choose among scored rollouts.
type runExportFlags struct {
	Source  string `arg:"" name:"run" placeholder:"RUN|FILE" hint:"last" help:"A run's id or name, or \"last\". With --results-file, the file that was scored; - is standard input."`
	Results string `placeholder:"FILE" name:"results-file" reads:"" help:"The results that \"assay score\" wrote for that file."`
	rowsFlags
	PerGroup int `default:"1" placeholder:"N" range:"1.." help:"The most rows from one group."`
	storeFlag
	quietFlag

	Reading inputFlags `embed:"" group:"Reading a file:"`
}

type exportSFTCommand struct {
	runExportFlags
	MinReward float64 `default:"1" placeholder:"X" help:"The least reward of a chosen rollout."`
}

func (*exportSFTCommand) Help() string {
	return `Each row has a prompt and a completion, for TRL's SFTTrainer. Nothing is scored again, so no model is needed.

Examples:

  assay export sft last -o sft.jsonl
  assay export sft rollouts.jsonl --results-file scores.jsonl --min-reward 0.8 -o sft.jsonl`
}

func (c *exportSFTCommand) Run(ctx context.Context) error {
	return exportRun(ctx, &c.runExportFlags, export.Imitation{MinReward: c.MinReward, PerGroup: c.PerGroup}.Rows)
}

type exportPairsCommand struct {
	runExportFlags
	MinReward *float64 `placeholder:"X" help:"The least reward of a chosen rollout."`
	Margin    float64  `placeholder:"X" range:"0.." help:"The least by which its reward exceeds the rejected one's."`
}

func (*exportPairsCommand) Help() string {
	return `Each row has a prompt with its group's best rollout as chosen and its worst as rejected, for TRL's DPOTrainer and RewardTrainer. Nothing is scored again, so no model is needed.

Examples:

  assay export pairs last -o pairs.jsonl
  assay export pairs rollouts.jsonl --results-file scores.jsonl --margin 0.3 -o pairs.jsonl`
}

func (c *exportPairsCommand) Run(ctx context.Context) error {
	p := export.Preference{MinReward: *cmp.Or(c.MinReward, new(math.Inf(-1))), Margin: c.Margin, PerGroup: c.PerGroup}
	return exportRun(ctx, &c.runExportFlags, p.Rows)
}

func exportRun[Row any](ctx context.Context, f *runExportFlags, choose func(export.Scored, *export.Tally) []Row) error {
	out, err := f.createRows(f.Quiet)
	if err != nil {
		return err
	}
	defer out.discard()
	var report runExportReport
	buffered, shown := bufio.NewWriter(out), stages{quiet: f.Quiet}
	write := func(source scored.Source, groups int) error {
		step := shown.stage("Exporting groups", groups)
		for s, err := range source {
			switch step(); {
			case ctx.Err() != nil:
				return errInterrupted
			case is[*assay.RowError](err):
				report.Rejected.addRow(err)
				continue
			case err != nil:
				return err
			}
			for _, row := range choose(s, &report.Tally) {
				if err := writeJSONLine(buffered, row); err != nil {
					return err
				}
			}
		}
		return buffered.Flush()
	}
	err = interruptible(ctx, func() error {
		if f.Results != "" {
			return f.readFiles(write)
		}
		return f.readStored(ctx, &report, write)
	})
	if shown.endStage(); err != nil {
		return err
	}
	return report.deliver(out)
}

func (f *runExportFlags) checkFlags() error {
	if f.Results == "" && (len(f.Reading.Map) > 0 || f.Reading.GroupSize != 0) {
		return usagef("--map and --group-size are for a file, which needs --results-file; a stored run has been read already")
	}
	return f.checkRows(f.Source, f.Results)
}

func (f *runExportFlags) readFiles(write func(scored.Source, int) error) error {
	reader, err := f.Reading.open(f.Source)
	if errors.Is(err, fs.ErrNotExist) {
		return usagef("%s: no such file; with --results-file, give the file that was scored", f.Source)
	} else if err != nil {
		return err
	}
	defer reader.Close()
	results, err := scored.OpenResults(f.Results)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Results, err)
	}
	defer results.Close()
	return write(scored.Joined(reader.Groups(), results, f.Results), 0)
}

func (f *runExportFlags) readStored(ctx context.Context, report *runExportReport, write func(scored.Source, int) error) error {
	if namesFile(f.Source) {
		return usagef("%s is a file, not a run; add --results-file with what `assay score -o` wrote for it", inputName(f.Source))
	}
	s, run, err := f.openRun(ctx, f.Source)
	if err != nil {
		return err
	}
	defer s.Close()
	report.Unfinished = run.Status == store.Unfinished || run.Status == store.Failed
	return write(scored.Stored(s.Rows(ctx, run)), run.Results)
}

func (r *runExportReport) deliver(out *rowsOutput) error {
	if r.Rows > 0 {
		return out.deliver(r, len(r.Missing)+len(r.Rejected) > 0 || r.Unfinished)
	}
	// No loader takes an empty file.
	switch err := out.conclude(r, true); {
	case !errors.Is(err, errIncomplete):
		return err
	case r.LeftOut["reward too low"] > 0:
		return errors.New("no rollout made a row, so nothing was written; try a lower --min-reward")
	}
	return errors.New("no rollout made a row, so nothing was written")
}

// A runExportReport is what `assay export sft --json` and `assay export pairs --json` print.
type runExportReport struct {
	export.Tally
	Rejected   failures `json:"rejected,omitempty"`
	Unfinished bool     `json:"unfinished,omitempty"`
}

func (r *runExportReport) String() string {
	var notes []string
	if r.Unfinished {
		notes = append(notes, "the run did not finish, so it may lack some of its groups")
	}
	return joinParagraphs(fmt.Sprintf("%s from %s\n", prose.Count(r.Rows, "row"), prose.Count(r.Groups, "group")),
		countTable("rollouts left out", countRows("", r.LeftOut)), listFailures("Missing scores", r.Missing)+listFailures("Rejected rows", r.Rejected), listNotes(notes))
}
