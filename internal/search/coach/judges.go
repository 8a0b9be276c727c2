package coach

import (
	"context"
	_ "embed"
	"math/rand/v2"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

var (
	//go:embed prompts/check.txt
	checking string
	//go:embed prompts/atomic.txt
	weighing string
	//go:embed prompts/apply.txt
	applying string
	//go:embed prompts/panel.txt
	placing string
)

// A finding is a judge's word on one criterion.
type finding struct{ Reason, True string }

// check asks which criteria are true of an action.
func check(ctx context.Context, j judge.Juror, s State, r Rubric, action string) (met []bool, reasons []string, err error) {
	schema := llm.Object(llm.Field("criteria", llm.Array(
		llm.Object(llm.Field("reason", llm.Text("one short sentence")), llm.Field("true", llm.Enum("yes", "no"))), len(r), len(r))))
	p := s.prompt(checking).Data("criteria", r.statements()).Data("action", action)
	verdict, err := judge.Ask[struct{ Criteria []finding }](ctx, j, p, schema, nil)
	for _, f := range verdict.Criteria {
		met, reasons = append(met, f.True == "yes"), append(reasons, f.Reason)
	}
	return met, reasons, err
}

// A ballot is a judge's places for lettered actions, its word on which criteria are atomic, or both.
type ballot struct {
	Places map[string]float64
	Atomic []string
}

func atomicField(r Rubric) llm.Property {
	return llm.Field("atomic", llm.Array(llm.Enum("yes", "no"), len(r), len(r)))
}

func (b ballot) atomicShare() (share float64) {
	for _, word := range b.Atomic {
		if word == "yes" {
			share++
		}
	}
	return share / float64(len(b.Atomic))
}

// place shows the actions shuffled, under letters, and returns the judge's place for each.
// The schema has a field for every letter, so a ballot that lacks one is refused.
func place(ctx context.Context, j judge.Juror, p judge.Prompt, actions []string, rng *rand.Rand, more ...llm.Property) ([]float64, ballot, error) {
	order := rng.Perm(len(actions))
	letters := make([]llm.Property, len(actions))
	for shown, i := range order {
		letters[shown] = llm.Field(string(rune('A'+shown)), llm.Range(1, len(actions)))
		p = p.Data("action "+letters[shown].Name, actions[i])
	}
	fields := append([]llm.Property{llm.Field("reason", llm.Text("a sentence or two")), llm.Field("places", llm.Object(letters...))}, more...)
	b, err := judge.Ask[ballot](ctx, j, p, llm.Object(fields...), nil)
	places := make([]float64, len(actions))
	for shown, i := range order {
		places[i] = b.Places[letters[shown].Name]
	}
	return places, b, err
}
