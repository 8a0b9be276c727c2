package steps

import (
	"context"
	_ "embed" // for the prompts
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
)

var (
	//go:embed describe.txt
	describePrompt string
	//go:embed audit.txt
	auditPrompt string
)

// A description is the scene of the method audit.
type description struct {
	Caption              string
	Facts, Uncertainties []string
}

var descriptionSchema = llm.Object(
	llm.Field("caption", llm.Text("two to five sentences")),
	llm.Field("facts", llm.Array(llm.Text("one thing that can be seen"), 1, 8)),
	llm.Field("uncertainties", llm.Array(llm.Text("something that cannot be made out"), 0, 8)),
)

func (d description) lines() []string {
	lines := checklist(append([]string{d.Caption}, d.Facts...))
	for _, doubt := range d.Uncertainties {
		lines = append(lines, "Uncertain: "+doubt)
	}
	return lines
}

func (d description) corrupted(harm func(string) (string, bool)) scene {
	left := description{Uncertainties: d.Uncertainties}
	if caption, kept := harm(d.Caption); kept {
		left.Caption = caption
	}
	for _, f := range d.Facts {
		if f, kept := harm(f); kept {
			left.Facts = append(left.Facts, f)
		}
	}
	return left
}

func (d description) check(ctx context.Context, s *scorer, premises []string) (float64, []any, error) {
	type contradiction struct {
		Premise          int
		Reason, Severity string
	}
	schema := llm.Object(llm.Field("contradictions", llm.Array(llm.Object(
		llm.Field("premise", llm.Range(1, len(premises))),
		llm.Field("reason", llm.Text("what the description says instead")),
		llm.Field("severity", llm.Enum("high", "low")),
	), 0, len(premises)+4)))
	prompt := judge.NewPrompt(auditPrompt).Data("description", strings.Join(d.lines(), "\n")).Data("premises", numbered(premises, 0))
	reply, err := judge.Ask[struct{ Contradictions []contradiction }](ctx, s.clerk, prompt, schema, nil)
	if err != nil {
		return 0, nil, err
	}
	var checks []any
	seen, count := map[contradiction]bool{}, map[string]int{}
	for _, c := range reply.Contradictions {
		if !seen[c] {
			seen[c] = true
			count[c.Severity]++
			checks = append(checks, assay.Evidence{"premise": reward.Excerpt(premises[c.Premise-1]), "severity": c.Severity, "reason": c.Reason})
		}
	}
	return auditReliability(count["high"], count["low"]), checks, nil
}
