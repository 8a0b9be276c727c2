package dialogue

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
)

//go:embed rank.txt
var rankInstructions string

// maxRanked is the longest list that a judge is given.
const maxRanked = 32

type ranking struct {
	Reason string
	Ranks  []float64
}

// rank sets the intent of the n attempts that have a usable candidate to
// (n − mean rank + 1)/n. Exact matches come first without a judge.
func (s *scorer) rank(ctx context.Context, g *assay.Group, p judge.Prompt, attempts []*attempt) error {
	var entrants []*attempt
	exact := 0
	for _, a := range attempts {
		if a.exact {
			exact++
		} else if len(a.open) > 0 {
			entrants = append(entrants, a)
		}
	}
	n := float64(exact + len(entrants))
	place := func(a *attempt, among float64) {
		rank := float64(exact) + among
		a.intent, a.evidence["rank"] = (n-rank+1)/n, rank
		a.evidence["reason"] = fmt.Sprintf("its rank among %v", n)
	}
	if len(entrants) < 2 || len(entrants) > maxRanked {
		for _, a := range entrants {
			if len(entrants) == 1 {
				place(a, 1)
			} else {
				a.failure = fmt.Sprintf("group too large: a judge ranks %d rollouts at most; sample fewer, or leave out listwise", maxRanked)
			}
		}
		return nil
	}
	t, err := s.poll(ctx, func(ctx context.Context, seat int) (ballot, error) {
		order := s.env.Rand(g, "next_query order "+strconv.Itoa(seat)).Perm(len(entrants))
		return s.askRanks(ctx, s.jurors[seat], p, entrants, order)
	})
	if err != nil {
		return err
	}
	for i, a := range entrants {
		if !t.stands(a) {
			continue
		}
		ranks, votes := t.votes(i)
		var sum float64
		for _, rank := range ranks {
			sum += rank
		}
		place(a, sum/float64(len(ranks)))
		a.evidence["votes"] = votes
	}
	return nil
}

// askRanks shows the entrants in an order. A rank is one more than the number
// that the juror put ahead, however it chose to count ties.
func (s *scorer) askRanks(ctx context.Context, j judge.Juror, p judge.Prompt, entrants []*attempt, order []int) (ballot, error) {
	for shown, i := range order {
		var guesses []string
		for _, c := range entrants[i].open {
			guesses = append(guesses, c.text)
		}
		p = s.withMemory(p.Data("entrant_"+strconv.Itoa(shown+1), strings.Join(guesses, "\n")), entrants[i])
	}
	n := len(entrants)
	schema := llm.Object(llm.Field("reason", llm.Text("a few sentences")), llm.Field("ranks", llm.Array(llm.Range(1, n), n, n)))
	verdict, err := judge.Ask[ranking](ctx, j, p, schema, nil)
	if err != nil {
		return ballot{}, err
	}
	b := ballot{values: make([]float64, n), reasons: slices.Repeat([]string{verdict.Reason}, n)}
	sorted := slices.Sorted(slices.Values(verdict.Ranks))
	for shown, i := range order {
		b.values[i] = float64(1 + slices.Index(sorted, verdict.Ranks[shown]))
	}
	return b, nil
}
