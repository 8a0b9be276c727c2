package steps

import (
	"context"
	_ "embed" // for the prompt

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

// A scene is what the extractor saw in a group's images: typed facts or a description.
type scene interface {
	// lines states it, one item a line.
	lines() []string
	// check holds a checklist of at least one premise against it. The checks are evidence.
	check(ctx context.Context, s *scorer, premises []string) (reliability float64, checks []any, err error)
	// corrupted returns a copy. Harm is given the text of each item, and returns what to put in its place, if anything.
	corrupted(harm func(text string) (_ string, kept bool)) scene
}

// extract is given no rollout, so that none can sway what the images are said to show.
func (s *scorer) extract(ctx context.Context, prompt []assay.Message) (scene, error) {
	question := &assay.Group{Prompt: prompt}
	if s.Reliability == "audit" {
		return judge.Ask[description](ctx, s.extractor, judge.NewPrompt(describePrompt).Question(question), descriptionSchema, nil)
	}
	return judge.Ask[typedFacts](ctx, s.extractor, judge.NewPrompt(factsPrompt, termsPrompt).Question(question), factsSchema, nil)
}

// A grounding is how far a response's premises can be trusted.
type grounding struct {
	// premises has one for each step, or "". Their author is "declared" or "model".
	premises    []string
	author      string
	reliability float64
	checks      []any
}

func (s *scorer) ground(ctx context.Context, p *problem, sol solution) (_ *grounding, err error) {
	g := &grounding{author: "declared", reliability: 1}
	for _, step := range sol.steps {
		g.premises = append(g.premises, step.premise)
	}
	if s.Checklist == "model" || s.Checklist == "auto" && sol.declared() == 0 {
		g.author = "model"
		if g.premises, err = s.writeChecklist(ctx, p.Group, sol); err != nil {
			return nil, err
		}
	}
	if list := checklist(g.premises); len(list) > 0 {
		g.reliability, g.checks, err = p.scene.check(ctx, s, list)
	}
	return g, err
}

//go:embed checklist.txt
var checklistPrompt string

// writeChecklist shows neither the images nor their facts, or the model might mend a false premise.
func (s *scorer) writeChecklist(ctx context.Context, g *assay.Group, sol solution) ([]string, error) {
	n := len(sol.steps)
	schema := llm.Object(llm.Field("premises", llm.Array(llm.Text("what the step takes from the image, or none"), n, n)))
	prompt := judge.NewPrompt(checklistPrompt).QuestionText(g).Data("steps", numbered(texts(sol.steps), 0))
	reply, err := judge.Ask[struct{ Premises []string }](ctx, s.clerk, prompt, schema, nil)
	premises := reply.Premises
	for t := range premises {
		premises[t] = premiseOf(premises[t])
	}
	return premises, err
}
