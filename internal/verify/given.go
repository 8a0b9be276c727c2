package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// Given reads a reward that was computed elsewhere. It looks in the response's
// rewards, then among the response's own fields, and then for a column of the
// row that lists one value for each response.
type Given struct {
	Field string `key:"field" help:"The name that the value has in the input. Without it the reward's own name is used."`
}

// New implements [reward.Settings].
func (s *Given) New(env reward.Env) (assay.Scorer, error) {
	name := cmp.Or(s.Field, env.Name)
	from := func(place string) assay.Evidence { return assay.Evidence{"reason": "given in " + place + name} }
	return &given{name, from("rewards."), from("the response's "), from("the row's ")}, nil
}

// A given scores millions of rollouts, so its scores share their evidence.
type given struct {
	name                           string
	inRewards, inResponse, inGroup assay.Evidence
}

// Lists implements [reward.Listed].
func (s *given) Lists() []string { return []string{s.name} }

// Score implements [assay.Scorer].
func (s *given) Score(_ context.Context, g *assay.Group) ([]assay.Score, error) {
	scores := make([]assay.Score, len(g.Rollouts))
	values := make([]float64, len(g.Rollouts))
	var column []any
	for i := range g.Rollouts {
		r := &g.Rollouts[i]
		x, ok := r.Rewards[s.name]
		evidence := s.inRewards
		if !ok {
			if field := s.unreadable(r); field != nil {
				scores[i] = s.notANumber(field)
				continue
			}
			field, _ := r.Field(s.name)
			if evidence = s.inResponse; field == nil {
				if column == nil {
					column = s.column(g)
				}
				if len(column) == len(g.Rollouts) {
					field, evidence = column[i], s.inGroup
				}
			}
			if x, ok = assay.Number(field); !ok {
				scores[i] = s.missing(r, field, len(column), len(g.Rollouts))
				continue
			}
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			scores[i] = assay.Missing("not a number", fmt.Sprintf("%s is %v", s.name, x))
			continue
		}
		values[i] = x
		scores[i] = assay.Score{Value: &values[i], Evidence: evidence}
	}
	return scores, nil
}

// unreadable returns what the response's rewards have in place of a number.
func (s *given) unreadable(r *assay.Rollout) any {
	written, _ := r.Fields["rewards"].(map[string]any)
	if _, ok := assay.Number(written[s.name]); ok || reward.Absent(written[s.name]) {
		return nil
	}
	return written[s.name]
}

func (s *given) notANumber(field any) assay.Score {
	return assay.Missing("not a number", s.name+" is "+reward.Show(field))
}

// column returns the row's list of values. It is empty, not nil, without one.
func (s *given) column(g *assay.Group) []any {
	field, _ := g.Field(s.name)
	if list, ok := field.([]any); ok {
		return list
	}
	if list, ok := reward.Structured(field).([]any); ok {
		return list
	}
	return []any{}
}

func (s *given) missing(r *assay.Rollout, field any, listed, responses int) assay.Score {
	switch {
	case !reward.Absent(field):
		return s.notANumber(field)
	case listed > 0 && listed != responses:
		return assay.Missing("not given", fmt.Sprintf("the row's %s lists %d values for %d responses", s.name, listed, responses))
	}
	names := slices.Collect(maps.Keys(r.Rewards))
	for name, field := range r.Fields {
		if _, ok := assay.Number(field); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	has := cmp.Or(reward.Excerpt(strings.Join(slices.Compact(names), ", ")), "no numbers")
	return assay.Missing("not given", s.name+" is null or absent; the response has "+has)
}
