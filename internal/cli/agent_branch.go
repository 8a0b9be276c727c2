package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/coach"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/slots"
)

type agentBranchCommand struct {
	agentFlags
	Samplers    []string `placeholder:"MODEL" help:"Further models that draft actions, beside --model."`
	Panel       []string `placeholder:"MODEL" help:"The models that place the actions. A lone one, which without this is --model, votes three times."`
	PerDepth    int      `placeholder:"N" range:"1.." help:"Keep at most this many points at each depth."`
	holdoutFlag `set:"holdout=0.1"`
	Samples     int    `placeholder:"N" range:"0..64" help:"Also write this many rubrics for each point, as rollouts that measure the generator."`
	Generator   string `placeholder:"MODEL" help:"The model that writes step rubrics. Without it, --model."`
	seedFlag
}

func (*agentBranchCommand) Help() string {
	return `At each step the models draft actions, a panel places the four most varied, and the best one runs. Each such point becomes a row, with the generator's prompt and the reference that the step-rubric recipe reads. The points of held-out questions get the split test.

Examples:

  assay agent branch questions.jsonl --search index -r recipe.yaml --model small --samplers large --panel a,b,c -o points.jsonl
  assay agent branch questions.jsonl --search corpus.jsonl --samples 4 -o rubrics.jsonl
  assay score rubrics.jsonl -r step-rubric`
}

func (c *agentBranchCommand) checkFlags() error {
	switch {
	case c.Search == "":
		return errNoSearch
	case c.Generator != "" && c.Samples == 0:
		return usagef("--generator needs --samples, the number of rubrics for each point")
	}
	return c.agentFlags.checkFlags()
}

func (c *agentBranchCommand) Run(ctx context.Context, w *workshop) error {
	scout, err := c.scout(w)
	if err != nil {
		return err
	}
	generator, err := c.jurors(w, "generator", 1, cmp.Or(c.Generator, c.Model))
	if err != nil {
		return err
	}
	report := branchReport{Dropped: map[string]int{}}
	var found []coach.Branch
	return c.work(ctx, w, "Branching", &report, func(ctx context.Context, o seek.Options, g *assay.Group) (func(), error) {
		var missing assay.Score
		_, branches, err := scout.Run(ctx, o, reward.Query(g))
		if err != nil {
			missing, err = judge.Missing(err)
		}
		return func() {
			report.fail(g.ID, missing.Error)
			for _, b := range branches {
				if report.fail(g.ID, b.Error); b.Dropped != "" {
					report.Dropped[b.Dropped]++
				} else {
					b.Source = g.ID
					found = append(found, b)
				}
			}
		}, err
	}, func(last bool) ([]*assay.Group, error) {
		if !last {
			return nil, nil // the cap is over all points
		}
		kept := coach.Cap(found, c.PerDepth, c.Seed)
		if over := len(found) - len(kept); over > 0 {
			report.Dropped["over --per-depth"] = over
		}
		return c.rows(ctx, w, generator[0], kept, &report)
	})
}

func (c *agentBranchCommand) scout(w *workshop) (*coach.Scout, error) {
	if _, err := w.model("model", c.Model); err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(c.Samplers), func(name string) bool { return name == c.Model })
	samplers, err := c.jurors(w, "samplers", 1, append([]string{c.Model}, others...)...)
	if err != nil {
		return nil, err
	}
	scout := &coach.Scout{Seed: c.Seed}
	for _, j := range samplers {
		scout.Samplers = append(scout.Samplers, j.Model)
	}
	switch len(c.Panel) {
	case 0:
		scout.Panel, err = c.jurors(w, "panel", 3, c.Model)
	case 1:
		scout.Panel, err = c.jurors(w, "panel", 3, c.Panel...)
	default:
		scout.Panel, err = c.jurors(w, "panel", 1, c.Panel...)
	}
	return scout, err
}

func (c *agentBranchCommand) rows(ctx context.Context, w *workshop, generator judge.Juror, points []coach.Branch, report *branchReport) (rows []*assay.Group, _ error) {
	step := func() {}
	if c.Samples > 0 {
		step = w.stage("Writing rubrics", len(points))
	}
	err := slots.Batches(ctx, points, questionsAtOnce, func(ctx context.Context, b coach.Branch) ([]assay.Rollout, error) {
		defer step()
		return b.Rubrics(ctx, generator, c.Samples)
	}, func(b coach.Branch, rubrics []assay.Rollout) error {
		split := "train"
		if report.Points++; b.HeldOut(c.Holdout, c.Seed) {
			split = "test"
			report.HeldOut++
		}
		for _, r := range rubrics {
			report.fail(b.Source, reward.FailureOf(&r))
		}
		rows = append(rows, &assay.Group{
			ID: fmt.Sprintf("%s/%d", b.Source, b.Depth), Prompt: b.Prompt(), Reference: b.Point, Rollouts: rubrics,
			Fields: map[string]any{"depth": b.Depth, "split": split},
		})
		return nil
	})
	return rows, err
}

// A branchReport is what `assay agent branch --json` prints.
type branchReport struct {
	agentReport
	Points  int            `json:"points"`
	HeldOut int            `json:"held_out"`
	Dropped map[string]int `json:"dropped"`
}

func (r *branchReport) String() string {
	rows := [][]string{{"questions", prose.Number(r.Questions)}, {"points", prose.Number(r.Points)}, {"held out", prose.Number(r.HeldOut)}}
	for _, why := range slices.Sorted(maps.Keys(r.Dropped)) {
		rows = append(rows, []string{"dropped " + why, prose.Number(r.Dropped[why])})
	}
	var notes []string
	if r.Points == 0 {
		notes = append(notes, "no point is fit for training; more questions, or other models as --samplers, give more varied actions")
	}
	return joinParagraphs(aligned(rows), r.losses(), listNotes(notes))
}
