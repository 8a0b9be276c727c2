package cli

import (
	"context"
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/toolplan"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
)

type planCommand struct {
	Items string `arg:"" reads:"-" help:"Items with a query and documents, in any format that \"assay score\" reads; - is standard input."`
	rowsFlags
	Answered bool   `help:"Ask no planner, and judge the responses that the items have."`
	Examples string `placeholder:"FILE" reads:"-" help:"Show the planner each of these items, with its first response, as a worked example."`
	Captions bool   `help:"Show the planner captions in place of images."`
	maxTokensFlag
	modelFlag
	scoringFlags `set:"recipe=tool-plan"`

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

func (*planCommand) Help() string {
	return `A model answers each item in text with calls to image tools, and the recipe's tool_plan reward judges the answers. No tool runs. Each row is an item with its answer, as a group for assay score.

Examples:

  assay plan items.jsonl -r recipe.yaml --model planner -o plans.jsonl
  assay plan plans.jsonl -r recipe.yaml --answered --json`
}

// maxExamples bounds --examples, since each is part of every prompt.
const maxExamples = 16

func (c *planCommand) Run(ctx context.Context, w *workshop) error {
	e, err := buildSole[*toolplan.Settings](w, "tool_plan", "see `assay recipes tool-plan`", nil)
	if err != nil {
		return err
	}
	defer e.Close()
	planner, err := c.planner(w, e.settings)
	if err != nil {
		return err
	}
	check := planner.Check
	if c.Answered {
		check = e.settings.Check
	}
	var report planReport
	groups, err := c.items(c.Items, c.Answered, e.NeedsReference(), check, &report.Rejected)
	if err != nil {
		return err
	}
	out, err := c.createRows(c.Quiet)
	if err != nil {
		return err
	}
	defer out.discard()
	if err := w.run(ctx, func() error {
		if !c.Answered {
			if err := answerItems(ctx, planner, groups, w.stage("Planning", len(groups))); err != nil {
				return err
			}
		}
		w.stage("Judging", 0)
		results, err := e.Score(ctx, groups)
		if err == nil {
			report.measure(e.name, e.settings, groups, results)
		}
		return err
	}); err != nil {
		return err
	}
	if err := writeJSONLines(out, groups); err != nil {
		return err
	}
	return out.deliver(&report, len(report.Rejected)+len(report.Unanswered)+len(report.Unjudged) > 0)
}

func (c *planCommand) checkFlags() error {
	if c.Answered && (c.Model != "" || c.Examples != "" || c.Captions) {
		return usagef("--answered asks no planner; leave out --model, --examples and --captions")
	}
	return c.checkRows(c.Items, c.Recipe, c.Examples)
}

func (c *planCommand) items(name string, answered, needReference bool, check func(*assay.Group) error, rejected *failures) ([]*assay.Group, error) {
	opts, err := c.Reading.options(needReference)
	if err != nil {
		return nil, err
	}
	if !answered {
		opts.Adapter = dataset.Unanswered{"documents"}
	}
	return readItems(name, opts, check, rejected)
}

func (c *planCommand) planner(w *workshop, s *toolplan.Settings) (_ *toolplan.Planner, err error) {
	p := &toolplan.Planner{Settings: s, Captions: c.Captions, MaxTokens: c.MaxTokens}
	if c.Answered {
		return p, nil
	}
	if p.Model, err = w.model("model", c.Model); err != nil || c.Examples == "" {
		return p, err
	}
	var rejected failures
	examples, err := c.items(c.Examples, true, false, p.Learn, &rejected)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--examples: %w", err)
	case len(rejected) > 0:
		return nil, usagef("--examples %s: %s", c.Examples, rejected.first())
	case len(examples) > maxExamples:
		return nil, usagef("--examples %s: it has %d, over the limit of %d; three is usual", c.Examples, len(examples), maxExamples)
	}
	return p, nil
}

// answerItems gives each group the planner's answer.
func answerItems(ctx context.Context, p *toolplan.Planner, groups []*assay.Group, step func()) error {
	_, err := slots.All(ctx, len(groups), func(ctx context.Context, i int) (none struct{}, _ error) {
		defer step()
		text, err := p.Answer(ctx, groups[i])
		groups[i].Rollouts = []assay.Rollout{{Text: text}}
		if err != nil {
			var missing assay.Score
			missing, err = judge.Missing(err)
			groups[i].Rollouts[0] = reward.Failed(missing.Error)
		}
		return none, err
	})
	return err
}
