package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/distill"
)

type skillDistillCommand struct {
	Skill  string `arg:"" placeholder:"PATH|NAME" hint:"general-judge,instruction-judge" help:"The skill to start from: a folder, a zip file or a built-in's name. With --create, the new skill's name."`
	Output string `short:"o" required:"" placeholder:"DIR" help:"A new folder, for the skill, its diff and the report."`
	Create string `placeholder:"TEXT" help:"Start from a draft that the model writes for this kind of work."`

	Traces   []string `placeholder:"PATH" sep:"none" reads:"" help:"Learn from these logs: a file or a folder. Repeat it for more."`
	Outcomes string   `placeholder:"FILE" reads:"" help:"Whether each trace passed, by id."`
	FromRun  string   `placeholder:"RUN" hint:"last" help:"Learn from a run in the store."`
	Tasks    string   `placeholder:"FILE" reads:"" help:"Rows for an agent to attempt, and the recipe to score. Beside traces or a run, all are held out."`
	Pairs    []string `placeholder:"FILE" sep:"none" reads:"-" help:"Labelled data, as for \"assay eval\": learn from the misses of the recipe's skill judge."`
	Python   bool     `help:"Give the agent Python in the sandbox even on tasks without files."`

	Threshold   float64 `default:"1" placeholder:"X" help:"The least reward that passes."`
	holdoutFlag `set:"holdout=0.3"`
	Signal      string `default:"error" placeholder:"SIGNAL" oneof:"error,success,combined" help:"Which traces to learn from."`
	MinSupport  int    `default:"1" placeholder:"N" range:"1.." help:"Make only edits with N traces behind them."`
	MergeSize   int    `default:"32" placeholder:"N" range:"2..256" help:"The most patches in one merge."`
	Candidates  int    `default:"3" placeholder:"N" range:"1..64" help:"How many skills to make and choose among, if anything is held out."`
	turnsFlag   `set:"turns=30"`
	seedFlag
	jsonFlag
	modelFlag
	scoringFlags

	Reading itemFlags `embed:"" group:"Reading the input:"`
}

func (*skillDistillCommand) Help() string {
	return `The original is never changed. The exit code is 4 if the result did worse than the start on held-out work. If it is interrupted, run it again: no answered call is repeated.

Examples:

  assay skill distill my-skill --traces logs/ --outcomes outcomes.csv -o better
  assay skill distill my-skill --tasks tasks.jsonl -r recipe.yaml -o better
  assay skill distill sums --create "Word problems" --tasks tasks.jsonl -r math -o new
  assay skill distill general-judge --pairs pairs.jsonl -r judge.yaml -o better`
}

// errWorse ends a distillation that did harm.
const errWorse = finding("the new skill did worse than the start")

func (c *skillDistillCommand) Run(ctx context.Context, w *workshop) error {
	start, err := c.start()
	if err != nil {
		return err
	}
	model, err := w.model("model", c.Model)
	if err != nil {
		return err
	}
	d := c.distiller(w, model)
	if len(c.Pairs) > 0 {
		return c.distilJudge(ctx, w, d, start)
	}
	m := &distilMaterial{skillDistillCommand: c}
	defer m.close()
	if err := m.read(ctx, w, d); err != nil {
		return err
	}
	var result *distill.Result
	if err := w.run(ctx, func() (err error) {
		if start == nil {
			if start, err = d.Draft(ctx, c.Skill, c.Create); err != nil {
				return err
			}
		}
		result, err = m.distil(ctx, d, start)
		return err
	}); err != nil {
		return err
	}
	return c.deliver(result, result, map[string][]byte{})
}

func (c *skillDistillCommand) distiller(w *workshop, model *llm.Model) *distill.Distiller {
	return &distill.Distiller{
		Model: model, Signal: distill.Signal(c.Signal), Batch: c.MergeSize, MinSupport: c.MinSupport,
		Turns: c.Turns, Candidates: c.Candidates, Seed: c.Seed, Stage: w.stage,
	}
}

func (c *skillDistillCommand) checkFlags() error {
	switch {
	case c.Holdout == 1:
		return usagef("--holdout 1: want less than 1, to leave something to learn from")
	case c.Output == standardStream:
		return usagef("-o -: want a folder, for the skill")
	case len(c.Traces) > 0 && c.FromRun != "":
		return usagef("give --traces or --from-run, not both")
	case c.Outcomes != "" && len(c.Traces) == 0 && c.FromRun == "":
		return usagef("--outcomes labels traces; give --traces too")
	}
	if err := distill.CheckOutput(c.Output); err != nil {
		return usagef("-o: %w", err)
	}
	onDisk := c.Store != "none" && !strings.Contains(c.Store, "://")
	switch {
	case c.Create == "" && inside(c.Output, c.Skill):
		return usagef("-o %s: it is inside the skill, which is never changed; name a folder elsewhere", c.Output)
	case c.Create == "" && onDisk && inside(c.Store, c.Skill):
		return usagef("--store %s: it is inside the skill, which is never changed; run from another folder, or give --store", c.Store)
	case onDisk && inside(c.Store, c.Output):
		return usagef("--store %s: it is inside -o %s, which must stay empty until the end; give another -o or --store", c.Store, c.Output)
	}
	return nil
}

// start returns the skill to deepen, or nil if one is to be drafted.
func (c *skillDistillCommand) start() (*skill.Skill, error) {
	if c.Create != "" {
		if err := skill.CheckName(c.Skill); err != nil {
			return nil, usagef("with --create, the argument is the new skill's name, and %w", err)
		}
		return nil, nil
	}
	s, err := skill.Open(c.Skill)
	if err == nil {
		s, err = distill.Prepare(s)
	}
	if err != nil {
		return nil, usageError{err}
	}
	return s, nil
}

// deliver writes a result's folder, with any extra files, and prints its summary or else the report.
func (c *skillDistillCommand) deliver(r *distill.Result, report any, extra map[string][]byte) error {
	if c.Create != "" {
		extra["draft.md"] = []byte(r.Start.Files[skill.Main])
	}
	if err := r.Write(c.Output, extra); err != nil {
		return err
	}
	text := fmt.Sprintf("%s\nWrote %s. Beside it, skill.diff has the changes and changes.md the traces behind each.\n",
		r.Summary(), prose.Printable(filepath.Join(c.Output, r.Skill.Name)))
	if err := conclude(os.Stdout, described{report, text}, c.JSON, false); err != nil {
		return err
	}
	switch {
	case r.Verdict == distill.Worse:
		return errWorse
	case len(r.Failures()) > 0:
		return errIncomplete
	}
	return nil
}
