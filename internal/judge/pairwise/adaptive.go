package pairwise

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
)

var (
	//go:embed prompts/adaptive.txt
	adaptiveInstructions string
	//go:embed prompts/plan.txt
	planStep string
	//go:embed prompts/grade.txt
	gradeStep string
)

// adaptive is OpenRS's style: the judge derives criteria for this pair from a
// rubric's principles, and grades each. The wording is ours, and we ask for
// fewer criteria than its 5 to 15, each tied to the id of a principle.
type adaptive struct{ countTies bool }

const minCriteria, maxCriteria = 3, 10

// An analysis is the judge's reply, with or without the grades.
type analysis struct {
	Intent, Differences string
	Criteria            []criterion
}

// gradeFields put the reason before the verdict.
var gradeFields = []llm.Property{
	llm.Field("reason", llm.Text("the evidence from A and from B")),
	llm.Field("verdict", llm.Enum(grades...)),
}

// analysisSchema returns the form of an analysis whose criteria have some further fields.
func analysisSchema(r *rubric, further ...llm.Property) *llm.Schema {
	fields := append([]llm.Property{
		llm.Field("principle", llm.Enum(r.ids...)),
		llm.Field("criterion", llm.Text("what to check in this pair")),
		llm.Field("tier", llm.Enum(tiers...)),
	}, further...)
	return llm.Object(
		llm.Field("intent", llm.Text("what the user needs")),
		llm.Field("differences", llm.Text("where A and B differ, and which is right")),
		llm.Field("criteria", llm.Array(llm.Object(fields...), minCriteria, maxCriteria)),
	)
}

// analysisSchemas are a rubric's two forms, made once for all the calls that use it.
type analysisSchemas struct {
	once         sync.Once
	plan, graded *llm.Schema
}

func (r *rubric) schemas() *analysisSchemas {
	r.forms.once.Do(func() { r.forms.plan, r.forms.graded = analysisSchema(r), analysisSchema(r, gradeFields...) })
	return &r.forms
}

func (a adaptive) inOneCall(ctx context.Context, j judge.Juror, m matter) (verdict, error) {
	found, err := judge.Ask[analysis](ctx, j, m.prompt(adaptiveInstructions), m.rubric.schemas().graded, nil)
	if err != nil {
		return verdict{}, err
	}
	return a.verdict(found), nil
}

// inTwoCalls fixes the criteria before any is graded. Both prompts are the
// same up to the end of the responses, so a server reads those once.
func (a adaptive) inTwoCalls(ctx context.Context, j judge.Juror, m matter) (verdict, error) {
	prompt := m.prompt(adaptiveInstructions)
	plan, err := judge.Ask[analysis](ctx, j, prompt.Say(strings.TrimSpace(planStep)), m.rubric.schemas().plan, nil)
	if err != nil {
		return verdict{}, err
	}
	var list []string
	for i, c := range plan.Criteria {
		list = append(list, fmt.Sprintf("%d. (%s) %s", i+1, c.Principle, c.Criterion))
	}
	prompt = prompt.Data("differences", plan.Differences).Data("criteria", strings.Join(list, "\n")).Say(strings.TrimSpace(gradeStep))
	schema := llm.Object(llm.Field("criteria", llm.Array(llm.Object(gradeFields...), len(list), len(list))))
	graded, err := judge.Ask[analysis](ctx, j, prompt, schema, nil)
	if err != nil {
		return verdict{}, err
	}
	for i, c := range graded.Criteria {
		plan.Criteria[i].Reason, plan.Criteria[i].Verdict = c.Reason, c.Verdict
	}
	return a.verdict(plan), nil
}

func (a adaptive) verdict(found analysis) verdict {
	var criteria []any
	for _, c := range found.Criteria {
		criteria = append(criteria, assay.Evidence{
			"principle": c.Principle, "criterion": reward.Excerpt(c.Criterion), "tier": c.tier(),
			"reason": reward.Excerpt(c.Reason), "verdict": c.Verdict,
		})
	}
	grounds := assay.Evidence{"differences": reward.Excerpt(found.Differences), "criteria": criteria}
	margin, vetoed := addUp(found.Criteria, a.countTies)
	if vetoed {
		grounds["vetoed"] = true
	}
	return verdict{margin, grounds}
}
