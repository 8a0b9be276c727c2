package pairwise

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
)

//go:embed prompts/critique.txt
var critiqueInstructions string

var critiqueSchema = llm.Object(
	llm.Field("principles", llm.Text("what matters most for this request and pair")),
	llm.Field("critique", llm.Text("how A and B each meet those principles")),
	llm.Field("score_a", halfPoints()),
	llm.Field("score_b", halfPoints()),
)

// halfPoints lists the scores from 0 to 10, since servers ignore bounds on numbers.
func halfPoints() *llm.Schema {
	var points []string
	for halves := range 21 {
		points = append(points, fmt.Sprint(float64(halves)/2))
	}
	return llm.Enum(points...)
}

// critique is Writing-Zero's style: the judge writes its own principles,
// critiques both responses by them, and scores each out of 10.
//
// The paper trains its judge, takes any real score and uses only their order.
// We prompt one, starting from a rubric, take half points, and keep half the
// gap as a margin for the schedules that can use one.
func critique(ctx context.Context, j judge.Juror, m matter) (verdict, error) {
	found, err := judge.Ask[struct {
		Principles, Critique string
		A                    float64 `json:"score_a,string"`
		B                    float64 `json:"score_b,string"`
	}](ctx, j, m.prompt(critiqueInstructions), critiqueSchema, nil)
	if err != nil {
		return verdict{}, err
	}
	return verdict{clip((found.A - found.B) / 2), assay.Evidence{
		"principles": reward.Excerpt(found.Principles), "critique": reward.Excerpt(found.Critique),
		"score_a": found.A, "score_b": found.B,
	}}, nil
}
