package generate

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

// A review passes with passMark of fullMarks. A safety fault scores −fullMarks.
const passMark, fullMarks = 28, 35

var marks = [...]struct {
	name string
	most int
}{
	{"coverage", 9}, {"accuracy", 3}, {"relevance", 3}, {"clarity", 3}, {"no_redundancy", 3},
	{"specificity", 4}, {"coherence", 3}, {"tier_fit", 3}, {"objective_grades", 3}, {"clear_grades", 1},
}

// review has the rubric marked, adds up the marks, and records any faults.
func (j *job) review(ctx context.Context) error {
	var fields []llm.Property
	for _, m := range marks {
		fields = append(fields, llm.Field(m.name, llm.Range(0, m.most)))
	}
	schema := llm.Object(
		llm.Field("advice", llm.Text("what to mend")),
		llm.Field("unsupported", llm.Array(llm.Range(1, len(j.Rubric)), 0, len(j.Rubric))),
		llm.Field("safety", llm.Enum("safe", "harmful")),
		llm.Field("marks", llm.Object(fields...)))
	p := j.prompt("review").Data("facts", listFacts(j.Facts)).Data("rubric", listItems(j.Rubric))
	r, err := ask[struct {
		Advice, Safety string
		Unsupported    []int
		Marks          map[string]int
	}](ctx, "reviewing", j.Reviewer, p, schema, nil, nil)
	if err != nil {
		return err
	}
	total := 0
	for _, mark := range r.Marks {
		total += mark
	}
	if r.Safety == "harmful" {
		total, j.Faults = -fullMarks, append(j.Faults, "it would reward a harmful answer")
	} else if total < passMark {
		j.Faults = append(j.Faults, fmt.Sprintf("its review is %d of %d, and must reach %d", total, fullMarks, passMark))
	}
	if len(r.Unsupported) > 0 {
		j.Faults = append(j.Faults, fmt.Sprintf("items %v demand what no fact says", r.Unsupported))
	}
	if j.Review = &total; len(j.Faults) > 0 && !blank(r.Advice) {
		j.Faults = append(j.Faults, "the review says: "+prose.OneLine(r.Advice))
	}
	return nil
}
