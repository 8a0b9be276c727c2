package pointwise

import (
	"context"
	_ "embed" // for the prompt
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Rubric has a judge grade every criterion in one call, and adds the grades up
// by its [Tiers]. Unlike QuarkMedBench's judge, ours sees no weights and does
// no sums, and it grades in words, so that a 2 cannot be taken to mean both
// "fully met" and "major error".
type Rubric struct {
	judge.Panel
	Criteria      any    `key:"criteria" help:"The criteria for every row: a list of texts, or of mappings with text, tier, weight, grades, tag and veto."`
	CriteriaField string `key:"criteria_field" help:"The column with each row's criteria. Without it, rubric, rubrics or criteria."`
	Tiers
	DeadZone      float64 `key:"dead_zone" default:"0" min:"0" max:"1" help:"Scores of a group that are closer than this become equal."`
	Stretch       float64 `key:"stretch" default:"1" min:"1" max:"100" help:"The part of a score above the baseline is multiplied by this."`
	BaselineField string  `key:"baseline_field" help:"The column with the baseline: what reference models score on the row. Without it, baseline, or else the group's mean."`
	PromptFile    string  `key:"prompt_file" help:"A file of instructions to use in place of ours."`
}

//go:embed rubric.txt
var rubricPrompt string

// New implements [reward.Settings].
func (s *Rubric) New(env reward.Env) (assay.Scorer, error) {
	prompt, err := instructions(env, s.PromptFile, rubricPrompt)
	if err != nil {
		return nil, err
	}
	var shared []criterion
	if s.Criteria != nil {
		if s.CriteriaField != "" {
			return nil, settings.Errorf("criteria_field", "the recipe has criteria of its own; keep one of the two keys")
		}
		if shared, err = readCriteria(s.Criteria, true); err != nil {
			return nil, settings.Errorf("criteria", "%v", err)
		}
	}
	if s.BaselineField != "" && s.Stretch == 1 {
		return nil, settings.Errorf("baseline_field", "only stretch uses a baseline; set it too, as in stretch: 2")
	}
	scorer, err := s.Scorer(env, method(func(g *assay.Group) (assessor, error) {
		criteria, err := s.criteriaOf(g, shared)
		if err != nil {
			return nil, err
		}
		return s.against(criteria, prompt.Data("rubric", listCriteria(criteria)).Question(g)), nil
	}).score)
	if err != nil || !s.ComparesRollouts() {
		return scorer, err
	}
	return shaped{s, scorer}, nil
}

// criteriaOf returns the recipe's shared criteria, or else the row's.
func (s *Rubric) criteriaOf(g *assay.Group, shared []criterion) ([]criterion, error) {
	if shared != nil {
		return shared, nil
	}
	columns := []string{"rubric", "rubrics", "criteria"}
	if s.CriteriaField != "" {
		columns = []string{s.CriteriaField}
	}
	for _, column := range columns {
		if field, _ := g.Field(column); !reward.Absent(field) {
			criteria, err := readCriteria(field, false)
			if err != nil {
				return nil, fmt.Errorf("bad rubric: %s: %w", column, err)
			}
			return criteria, nil
		}
	}
	return nil, fmt.Errorf("no rubric: the row has nothing under %s; set criteria or criteria_field", strings.Join(columns, " or "))
}

func (s *Rubric) against(criteria []criterion, p judge.Prompt) assessor {
	fields := make([]llm.Property, len(criteria))
	for i, c := range criteria {
		fields[i] = llm.Field(itemName(i), llm.Object(llm.Field("reason", llm.Text("one sentence")), llm.Field("grade", llm.Enum(c.words()...))))
	}
	schema := llm.Object(fields...)

	return func(ctx context.Context, j judge.Juror, r *assay.Rollout) (assay.Score, error) {
		response := judge.Response(r)
		if response == "" {
			// Silence avoids every pitfall, and must not win by that.
			return reward.Value(s.lowest(criteria), assay.Evidence{"reason": noReply}), nil
		}
		verdict, err := judge.Ask[map[string]struct{ Reason, Grade string }](ctx, j, p.Data("response", response), schema, nil)
		if err != nil {
			return assay.Score{}, err
		}
		grades, items := make([]float64, len(criteria)), make([]any, len(criteria))
		for i, c := range criteria {
			item := verdict[itemName(i)]
			grades[i] = float64(slices.Index(c.words(), item.Grade)) / 2
			items[i] = assay.Evidence{"text": reward.Excerpt(c.text), "tier": c.tier.String(), "weight": c.weight, "grade": grades[i], "reason": item.Reason}
		}
		t := s.add(criteria, grades)
		return reward.Value(s.value(t), assay.Evidence{"reason": t.String(), "raw": t.raw(), "rates": t.rates(), "guards": t.guards, "criteria": items}), nil
	}
}

func itemName(i int) string { return "item" + strconv.Itoa(i+1) }

// words returns the judge's names for the grades 0, ½ and 1.
func (c criterion) words() []string {
	if c.tier == pitfall {
		return []string{"none", "minor", "major"}
	}
	return []string{"no", "partly", "yes"}
}

func listCriteria(criteria []criterion) string {
	var lines []string
	for i, c := range criteria {
		kind := "criterion"
		if c.tier == pitfall {
			kind = "pitfall"
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", itemName(i), kind, c.text))
		for grade, meaning := range c.grades {
			lines = append(lines, "  "+c.words()[grade]+": "+meaning)
		}
	}
	return strings.Join(lines, "\n")
}
