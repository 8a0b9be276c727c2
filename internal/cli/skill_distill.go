package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/distill"
)

type skillDistillCommand struct {
	Skill  string `arg:"" help:"The skill to start from: a folder, a zip file or a built-in's name. With --create, the new skill's name."`
	Output string `short:"o" required:"" placeholder:"DIR" help:"A new folder, for the skill, its diff and the report."`
	Create string `placeholder:"TEXT" help:"Start from a draft that the model writes for this kind of work."`

	Traces   []string `placeholder:"PATH" sep:"none" help:"Learn from these logs: a file or a folder. Repeat it for more."`
	Outcomes string   `placeholder:"FILE" help:"Whether each trace passed, by id."`
	FromRun  string   `name:"run" placeholder:"RUN" help:"Learn from a run in the store."`
	Tasks    string   `placeholder:"FILE" help:"Rows for an agent to attempt, and the recipe to score. Beside traces or a run, all are held out."`
	Pairs    []string `placeholder:"FILE" sep:"none" help:"Labelled data, as for \"assay eval\": learn from the misses of the recipe's skill judge."`
	Map      []string `placeholder:"ROLE=COLUMN" help:"Name the tasks' column for id, prompt or reference."`
	Python   bool     `help:"Give the agent Python in the sandbox even on tasks without files."`

	Threshold  float64 `default:"1" placeholder:"X" help:"The least reward that passes (default: ${default})."`
	Holdout    float64 `default:"0.3" placeholder:"SHARE" help:"The share of the tasks' prompts kept from the analysts, to choose on (default: ${default})."`
	Signal     string  `default:"error" placeholder:"error|success|combined" help:"Which traces to learn from (default: ${default})."`
	MinSupport int     `default:"1" placeholder:"N" help:"Make only edits with N traces behind them (default: ${default})."`
	Batch      int     `default:"32" placeholder:"N" help:"The most patches in one merge (default: ${default})."`
	Candidates int     `default:"3" placeholder:"N" help:"How many skills to make and choose among, if anything is held out (default: ${default})."`
	Turns      int     `default:"30" placeholder:"N" help:"The most turns of an agent or an analyst (default: ${default})."`
	Seed       int     `placeholder:"N" help:"Decides what is held out, and seeds the model."`
	JSON       bool    `help:"Print the report as JSON, in place of the summary."`
	workshopFlags
}

func (*skillDistillCommand) Help() string {
	return `The original is never changed. Exit codes are those of "assay score", and 4 if the result did worse than the start on held-out work. If it is interrupted, run it again: no answered call is repeated.

Examples:

  assay skill distill my-skill --traces logs/ --outcomes outcomes.csv -o better
  assay skill distill my-skill --tasks tasks.jsonl -r recipe.yaml -o better
  assay skill distill sums --create "Word problems" --tasks tasks.jsonl -r math -o new
  assay skill distill general-judge --pairs pairs.jsonl -r judge.yaml -o better`
}

// A worseError ends a distillation that did harm, with the exit code of a finding.
type worseError struct{}

func (worseError) Error() string        { return "the new skill did worse than the start" }
func (worseError) Is(target error) bool { return target == errFound }

func (c *skillDistillCommand) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	start, err := c.start()
	if err != nil {
		return err
	}
	w, err := c.open()
	defer w.close()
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
		Model: model, Signal: distill.Signal(c.Signal), Batch: c.Batch, MinSupport: c.MinSupport,
		Turns: c.Turns, Candidates: c.Candidates, Seed: c.Seed, Stage: w.stage,
	}
}

func (c *skillDistillCommand) check() error {
	for _, n := range []struct {
		flag               string
		value, least, most int
	}{
		{"batch", c.Batch, 2, 256},
		{"candidates", c.Candidates, 1, 64},
		{"turns", c.Turns, 1, 1000},
		{"min-support", c.MinSupport, 1, 1_000_000},
		{"seed", c.Seed, 0, 1_000_000},
	} {
		if n.value < n.least || n.value > n.most {
			return usagef("--%s is %d; give %d to %s", n.flag, n.value, n.least, prose.Number(n.most))
		}
	}
	c.Signal = strings.ToLower(c.Signal)
	switch signal := distill.Signal(c.Signal); {
	case signal != distill.Errors && signal != distill.Successes && signal != distill.Combined:
		return usagef("--signal %s: want error, success or combined", c.Signal)
	case !(c.Holdout >= 0 && c.Holdout < 1):
		return usagef("--holdout is %v; give a share from 0 to below 1", c.Holdout)
	case math.IsNaN(c.Threshold):
		return usagef("--threshold must be a number")
	case len(c.Traces) > 0 && c.FromRun != "":
		return usagef("give --traces or --run, not both")
	case c.Outcomes != "" && len(c.Traces) == 0 && c.FromRun == "":
		return usagef("--outcomes labels traces; give --traces too")
	}
	if err := distill.CheckOutput(c.Output); err != nil {
		return usagef("-o: %w", err)
	}
	if c.Outcomes != "" {
		if _, err := os.Stat(c.Outcomes); err != nil {
			return noSuchFile("outcomes", err)
		}
	}
	onDisk := c.Store != "none" && !strings.Contains(c.Store, "://")
	switch {
	case c.Create == "" && inside(c.Output, c.Skill):
		return usagef("-o %s is inside the skill, which is never changed; name a folder elsewhere", c.Output)
	case c.Create == "" && onDisk && inside(c.Store, c.Skill):
		return usagef("the store %s is inside the skill, which is never changed; run from another folder, or give --store", c.Store)
	case onDisk && inside(c.Store, c.Output):
		return usagef("the store %s is inside -o %s, which must stay empty until the end; give another -o or --store", c.Store, c.Output)
	}
	return nil
}

// inside reports whether a path is in or under a folder. Neither need exist.
func inside(path, folder string) bool {
	folder = resolved(folder)
	outer, _ := os.Stat(folder)
	for path = resolved(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, _ := os.Stat(path); path == folder || os.SameFile(info, outer) {
			return true
		}
	}
	return false
}

// resolved returns an absolute path, with the links followed in as much of it as exists.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	} else if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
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
	if !c.JSON {
		fmt.Printf("%s\nWrote %s. Beside it, skill.diff has the changes and changes.md the traces behind each.\n",
			r.Summary(), prose.Printable(filepath.Join(c.Output, r.Skill.Name)))
	} else if err := writeJSONLine(os.Stdout, report); err != nil {
		return err
	}
	switch {
	case r.Verdict == distill.Worse:
		return worseError{}
	case len(r.Failures()) > 0:
		return errIncomplete
	}
	return nil
}

// noSuchFile makes a usage error of a file that a flag names and is not there.
func noSuchFile(flag string, err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return usagef("--%s: %w", flag, err)
	}
	return err
}
