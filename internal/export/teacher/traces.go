package teacher

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/training"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// Traces plans AFRL's SFT rows (arXiv 2602.10006): the teacher's answer-first
// traces that would earn the whole of the reward that RL goes on to use. We had
// only the abstract, so that filter is ours. The guideline may be "".
func Traces(ctx context.Context, set *eval.Set, form training.Form, guideline string) (_ *Plan, err error) {
	g := &grading{form: form, start: form.Prompt(guideline)}
	if g.reward, err = (&training.AnswerFirst{Labels: form.Labels, Checkpoints: form.Checkpoints}).New(reward.Env{}); err != nil {
		return nil, err
	}
	plan := newPlan(set, sftFile)
	items, err := g.items(ctx, &plan.report, set)
	plan.run = func(ctx context.Context, s *session) error {
		type vetted struct{ trace, flaw string }
		schema := g.schema()
		return each(ctx, s, "Writing traces", items, func(ctx context.Context, it item) (v vetted, err error) {
			if v.trace, err = g.trace(ctx, s.Juror, it, schema); err == nil {
				v.flaw, err = g.flaw(ctx, it, v.trace)
			}
			return v, err
		}, func(it item, v vetted) {
			if v.flaw != "" {
				s.LeftOut[v.flaw]++
			} else {
				s.demonstrate(sftFile, it.id, s.Juror.Request(g.prompt(it), nil), v.trace)
			}
		})
	}
	return plan, err
}

// A grading is the task of an answer-first judge.
type grading struct {
	form   training.Form
	start  judge.Prompt
	reward assay.Scorer
}

func (g *grading) prompt(it item) judge.Prompt {
	return g.start.Question(it.Group).Data("response", it.text)
}

// items returns the labelled ones. It refuses gold checkpoints that the reward could not read.
func (g *grading) items(ctx context.Context, r *Report, set *eval.Set) ([]item, error) {
	all, err := r.items(set, g.form.Labels)
	if err != nil {
		return nil, err
	}
	items := slices.DeleteFunc(all, func(it item) bool { return it.gold == "" })
	if n := len(all) - len(items); n > 0 {
		r.LeftOut["no label"] = n
	}
	for _, it := range items {
		if score, err := g.score(ctx, it, ""); err != nil {
			return nil, err
		} else if score.Error != "" {
			return nil, fmt.Errorf("%s: checkpoints: %s", it.Place(), score.Error)
		}
	}
	if len(items) == 0 {
		return nil, r.nothingLeft("labelled response")
	}
	return items, nil
}

// score is the reward's for a trace.
func (g *grading) score(ctx context.Context, it item, trace string) (assay.Score, error) {
	reference := map[string]any{"label": it.gold}
	if !reward.Absent(it.checkpoints) {
		reference["checkpoints"] = it.checkpoints
	}
	scores, err := g.reward.Score(ctx, &assay.Group{Reference: reference, Rollouts: []assay.Rollout{{Text: trace}}})
	if err != nil {
		return assay.Score{}, err
	}
	return scores[0], nil
}

// flaw says why a trace is not one to learn from, or returns "".
func (g *grading) flaw(ctx context.Context, it item, trace string) (string, error) {
	score, err := g.score(ctx, it, trace)
	switch parsed, ungated := g.form.Parse(trace); {
	case err != nil:
		return "", err
	case ungated != nil:
		return "the trace fails the gate", nil
	case parsed.Label.Value != it.gold:
		return teacherWrong, nil
	case *score.Value < 1:
		return "a checkpoint is wrong", nil
	}
	return "", nil
}

// schema has the parts of a trace in their order, so the teacher too answers first.
func (g *grading) schema() *llm.Schema {
	var lines []llm.Property
	for _, name := range g.form.Checkpoints {
		lines = append(lines, llm.Field(name, llm.Object(
			llm.Field("reason", llm.Text("a short reason")),
			llm.Field("value", llm.Enum("yes", "partly", "no")),
		)))
	}
	label := llm.Enum(g.form.Labels...)
	return llm.Object(llm.Field("label", label), llm.Field("checkpoints", llm.Object(lines...)), llm.Field("label_again", label))
}

// trace asks for JSON, which a general model keeps to better than the form, and lays it out.
func (g *grading) trace(ctx context.Context, j judge.Juror, it item, schema *llm.Schema) (string, error) {
	said, err := judge.Ask[struct {
		Label       string
		Checkpoints map[string]struct{ Reason, Value string }
		Again       string `json:"label_again"`
	}](ctx, j, g.prompt(it).Say("This time, give the contents of those lines as JSON, without the boxes."), schema, nil)
	lines := []string{said.Label}
	for _, name := range g.form.Checkpoints {
		c := said.Checkpoints[name]
		lines = append(lines, fmt.Sprintf(`%s: %s \boxed{%s}`, name, prose.OneLine(judge.Defuse(c.Reason)), c.Value))
	}
	return strings.Join(append(lines, said.Again), "\n"), err
}
