package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/export/scored"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/store"
)

// runExportFlags are shared by the exports that choose among scored rollouts.
type runExportFlags struct {
	Source   string `arg:"" name:"run" help:"A run's id or name, or \"last\". With --results, the file that was scored; - is standard input."`
	Results  string `placeholder:"FILE" help:"The results that assay score wrote for that file."`
	Output   string `short:"o" required:"" placeholder:"FILE" help:"Write the rows here as JSON Lines; - is standard output."`
	PerGroup int    `default:"1" placeholder:"N" help:"The most rows from one group (default: ${default})."`
	Store    string `default:".assay" placeholder:"PATH|URL" help:"The store that holds the run (default: ${default})."`
	JSON     bool   `help:"Print the counts as JSON."`
	Quiet    bool   `short:"q" help:"Show no progress."`

	Reading inputFlags `embed:"" group:"Reading a file:"`
}

type exportSFTCommand struct {
	runExportFlags
	MinReward float64 `default:"1" placeholder:"X" help:"The least reward of a rollout to imitate (default: ${default})."`
}

func (*exportSFTCommand) Help() string {
	return `Each row has a prompt and a completion, for TRL's SFTTrainer. Nothing is scored again, so no model is needed.

Examples:

  assay export sft last -o sft.jsonl
  assay export sft rollouts.jsonl --results scores.jsonl --min-reward 0.8 -o sft.jsonl`
}

func (c *exportSFTCommand) Run(ctx context.Context) error {
	if math.IsNaN(c.MinReward) {
		return usagef("--min-reward must be a number")
	}
	return exportRun(ctx, &c.runExportFlags, export.Imitation{MinReward: c.MinReward, PerGroup: c.PerGroup}.Rows)
}

type exportPairsCommand struct {
	runExportFlags
	MinReward *float64 `placeholder:"X" help:"The least reward of a chosen rollout."`
	Margin    float64  `placeholder:"X" help:"The least by which its reward exceeds the rejected one's."`
}

func (*exportPairsCommand) Help() string {
	return `Each row has a prompt with its group's best rollout as chosen and its worst as rejected, for TRL's DPOTrainer and RewardTrainer. Nothing is scored again, so no model is needed.

Examples:

  assay export pairs last -o pairs.jsonl
  assay export pairs rollouts.jsonl --results scores.jsonl --margin 0.3 -o pairs.jsonl`
}

func (c *exportPairsCommand) Run(ctx context.Context) error {
	p := export.Preference{MinReward: *cmp.Or(c.MinReward, new(math.Inf(-1))), Margin: c.Margin, PerGroup: c.PerGroup}
	if math.IsNaN(p.MinReward) || math.IsNaN(p.Margin) || p.Margin < 0 {
		return usagef("--min-reward must be a number, and --margin 0 or more")
	}
	return exportRun(ctx, &c.runExportFlags, p.Rows)
}

func exportRun[Row any](ctx context.Context, f *runExportFlags, choose func(export.Scored, *export.Tally) []Row) error {
	if err := f.check(); err != nil {
		return err
	}
	out, err := createOutput(f.Output)
	if err != nil {
		return err
	}
	defer out.discard()
	var report runExportReport
	buffered, w := bufio.NewWriter(out), &workshop{workshopFlags: &workshopFlags{Quiet: f.Quiet}}
	write := func(source scored.Source, groups int) error {
		step := w.stage("Exporting groups", groups)
		for s, err := range source {
			switch step(); {
			case ctx.Err() != nil:
				return errInterrupted
			case is[*assay.RowError](err):
				report.Rejected.add(err)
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
	if w.endStage(); err != nil {
		return err
	}
	return f.deliver(out, &report)
}

func (f *runExportFlags) check() error {
	switch {
	case f.PerGroup < 1:
		return usagef("--per-group must be 1 or more")
	case f.JSON && f.Output == standardStream:
		return usagef("--json and -o - would share standard output; give -o a file")
	case f.Results == "" && (len(f.Reading.Map) > 0 || f.Reading.GroupSize != 0):
		return usagef("--map and --group-size are for a file, which needs --results; a stored run has been read already")
	}
	return (&scoreCommand{Input: f.Source, Recipe: f.Results, Output: f.Output}).checkOutput()
}

func (f *runExportFlags) readFiles(write func(scored.Source, int) error) error {
	reader, err := f.Reading.open(f.Source)
	if err != nil {
		return err
	}
	defer reader.Close()
	results, err := scored.OpenResults(f.Results)
	if errors.Is(err, fs.ErrNotExist) {
		return usagef("--results %s: no such file; `assay score -o` writes one", f.Results)
	} else if err != nil {
		return fmt.Errorf("%s: %w", f.Results, err)
	}
	defer results.Close()
	return write(scored.Joined(reader.Groups(), results, f.Results), 0)
}

func (f *runExportFlags) readStored(ctx context.Context, report *runExportReport, write func(scored.Source, int) error) error {
	if info, err := os.Stat(f.Source); f.Source == standardStream || err == nil && !info.IsDir() {
		return usagef("%s is a file, not a run; add --results with what `assay score -o` wrote for it", inputName(f.Source))
	}
	s, err := (&runsCommand{Store: f.Store}).open(ctx)
	if errors.Is(err, errNoStore) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	defer s.Close()
	run, err := s.Run(ctx, f.Source)
	if errors.Is(err, store.ErrNoRun) {
		return usagef("there is no run %s; `assay runs` lists the runs", f.Source)
	} else if err != nil {
		return err
	}
	report.Unfinished = run.Status == store.Unfinished || run.Status == store.Failed
	return write(scored.Stored(s.Rows(ctx, run)), run.Results)
}

func (f *runExportFlags) deliver(out *output, r *runExportReport) (err error) {
	if r.Rows > 0 {
		if err := out.commit(); err != nil {
			return err
		}
	}
	switch {
	case f.JSON:
		err = writeJSONLine(os.Stdout, r)
	case f.Output == standardStream:
		_, err = os.Stderr.WriteString(r.String())
	default:
		_, err = os.Stdout.WriteString(r.String())
	}
	switch {
	case err != nil:
		return err
	case r.LeftOut["reward too low"] > 0 && r.Rows == 0:
		return errors.New("no rollout made a row, so nothing was written; try a lower --min-reward")
	case r.Rows == 0: // No loader takes an empty file.
		return errors.New("no rollout made a row, so nothing was written")
	case r.FirstError != "" || r.Rejected.Count > 0 || r.Unfinished:
		return errIncomplete
	}
	return nil
}

// A runExportReport is what `assay export sft --json` and `assay export pairs --json` print.
type runExportReport struct {
	export.Tally
	Rejected   rowsLeftOut `json:"rejected,omitzero"`
	Unfinished bool        `json:"unfinished,omitempty"`
}

func (r *runExportReport) String() string {
	notes := r.Rejected.notes()
	if r.FirstError != "" {
		notes = append(notes, "the first missing score: "+r.FirstError)
	}
	if r.Unfinished {
		notes = append(notes, "the run did not finish, so it may lack some of its groups")
	}
	return joinParagraphs(fmt.Sprintf("%s from %s\n", prose.Count(r.Rows, "row"), prose.Count(r.Groups, "group")),
		countTable("rollouts left out", countRows("", r.LeftOut)), listNotes(notes))
}
