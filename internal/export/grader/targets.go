package grader

import (
	"context"
	"slices"
	"strings"

	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/judge/pointwise"
)

// A Target is what a teacher made of an item. The completion is its label,
// and then any explanation.
type Target struct {
	export.SFT
	// Grades are the labels, under a name that SFTTrainer does not take for its own.
	Grades        []string  `json:"grades"`
	Probabilities []float64 `json:"probabilities"`
	// Gold is "" if it is not known, since a loader types a column by its first rows.
	Gold string `json:"gold"`
}

// Label returns the teacher's likeliest, the lowest on a tie.
func (t Target) Label() string {
	return t.Grades[slices.Index(t.Probabilities, slices.Max(t.Probabilities))]
}

// Targets asks the teacher about each item, and writes the rows in order.
// Their prompt is the one that the grade reward will send to the student.
func Targets(ctx context.Context, teacher *pointwise.BuiltGrade, items []Item, o *Omissions, step func(), write func(Target) error) error {
	return export.Each(ctx, items, step, func(ctx context.Context, item Item) (Target, error) {
		p, explanation, err := teacher.Probabilities(ctx, item.Group, item.Response)
		if err != nil {
			return Target{}, err
		}
		prompt, _ := export.Asked(teacher.Request(item.Group, item.Response))
		t := Target{export.SFT{ID: item.ID, Prompt: prompt}, teacher.Labels, p, item.Gold}
		t.Completion = export.Said(strings.TrimSpace(t.Label() + "\n" + explanation))
		return t, nil
	}, func(_ Item, t Target) error { return write(t) }, o.fail)
}
