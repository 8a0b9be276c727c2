package dialogue

import (
	"context"
	_ "embed" // for the prompt
	"slices"
	"strconv"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/slots"
)

//go:embed grade.txt
var gradeInstructions string

const topGrade = 4

type grades struct {
	Candidates []struct {
		Reason string
		Grade  float64
	}
}

// grade sets each attempt's intent to the grade of its best candidate.
func (s *scorer) grade(ctx context.Context, p judge.Prompt, attempts []*attempt) error {
	_, err := slots.All(ctx, len(attempts), func(ctx context.Context, i int) (struct{}, error) {
		return struct{}{}, s.gradeOne(ctx, p, attempts[i])
	})
	return err
}

func (s *scorer) gradeOne(ctx context.Context, p judge.Prompt, a *attempt) error {
	if len(a.open) == 0 {
		return nil
	}
	p = s.withMemory(p, a)
	for i, c := range a.open {
		p = p.Data("candidate_"+strconv.Itoa(i+1), c.text)
	}
	entry := llm.Object(llm.Field("reason", llm.Text("one sentence")), llm.Field("grade", llm.Range(0, topGrade)))
	schema := llm.Object(llm.Field("candidates", llm.Array(entry, len(a.open), len(a.open))))
	t, err := s.poll(ctx, func(ctx context.Context, seat int) (b ballot, err error) {
		verdict, err := judge.Ask[grades](ctx, s.jurors[seat], p, schema, nil)
		for _, c := range verdict.Candidates {
			b.values, b.reasons = append(b.values, c.Grade/topGrade), append(b.reasons, c.Reason)
		}
		return b, err
	})
	if err != nil || !t.stands(a) {
		return err
	}
	for i, c := range a.open {
		values, votes := t.votes(i)
		grade := lowerMedian(values)
		c.evidence["grade"], c.evidence["votes"] = grade, votes
		a.intent = max(a.intent, grade)
	}
	a.evidence["reason"] = "the grade of the best candidate"
	return nil
}

// lowerMedian is also the majority's value, if there is a majority.
func lowerMedian(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}
