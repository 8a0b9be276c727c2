package advantage

import (
	"fmt"
	"math"

	"github.com/assay/assay"
)

// Steps are the parts into which one reward divides a group's rollouts, for
// Stepwise-GRPO (arXiv 2602.10006). We had only the abstract, so the rules are ours.
type Steps struct {
	// Reward is that reward's index in [Group.Rewards].
	Reward int
	// Spans has each rollout's spans in order, with values on the reward's scale.
	// A rollout with a value and no spans is one that could not be parsed.
	Spans [][]assay.Span
	// Lengths has the length of each rollout's text, in the spans' unit.
	Lengths []int
}

func (s *Steps) check(g Group) error {
	if n := len(g.Tokens); s.Reward < 0 || s.Reward >= len(g.Rewards) || len(g.Rewards[s.Reward]) != n || len(s.Spans) != n || len(s.Lengths) != n {
		return fmt.Errorf("steps want a reward that applies to the group, and spans and a length for each of %d rollouts", n)
	}
	for i, spans := range s.Spans {
		for k, span := range spans {
			if !(math.Abs(span.Value) <= MaxMagnitude) {
				return fmt.Errorf("span %d of rollout %d has the value %v", k, i, span.Value)
			}
		}
	}
	return nil
}

// stepwise gives spans their advantages. It needs the rollouts' final ones.
func (e *Estimator) stepwise(g Group, result *Result) {
	byRollout, floor := e.stepAdvantages(g, result), math.Inf(1)
	result.Spans = make([][]assay.Span, len(byRollout))
	for i, advantages := range byRollout {
		if advantages == nil || !result.Rollouts[i].Kept {
			continue
		}
		var sum float64
		for _, a := range advantages {
			sum, floor = sum+a, min(floor, min(a, 0)-1)
		}
		if spans, length := g.Steps.Spans[i], g.Steps.Lengths[i]; len(spans) > 0 {
			result.Spans[i] = tiled(spans, advantages, length)
		} else {
			result.Spans[i] = unparsed(advantages[0], sum/float64(len(advantages)), length)
		}
	}
	for i, status := range g.Status {
		if status == Failed {
			a := min(result.Rollouts[i].Advantage, floor)
			result.Spans[i] = unparsed(a, a, g.Steps.Lengths[i])
		}
	}
}

// stepAdvantages returns A[rollout][k]: the grpo advantage, among the rollouts
// that have a span k, of the reward with that span's value in place of the score's.
func (e *Estimator) stepAdvantages(g Group, result *Result) [][]float64 {
	n, steps, whole := len(g.Tokens), g.Steps, g.Rewards[g.Steps.Reward]
	scored := func(i int) bool { return result.Rollouts[i].compared && !math.IsNaN(whole[i]) }
	count, own, rest := 1, make([]float64, n), make([]float64, n)
	for i := range n {
		if scored(i) {
			count, rest[i] = max(count, len(steps.Spans[i])), e.restOfReward(g, result, i)
		}
	}
	grpo := &Estimator{method: method{local: (*Estimator).grpo}, weights: []float64{e.weights[steps.Reward], 1}, trl: e.trl, eps: e.eps}
	step := Group{Rewards: [][]float64{own, rest}, Tokens: g.Tokens, Status: make([]Status, n)}
	advantages := make([][]float64, n)
	for k := range count {
		for i, spans := range steps.Spans {
			switch {
			case scored(i) && len(spans) == 0:
				own[i] = whole[i]
			case scored(i) && k < len(spans):
				own[i] = spans[k].Value
			default:
				step.Status[i] = Excluded
			}
		}
		for i, r := range grpo.withinGroup(step, grpo.newWorkspace(step)).Rollouts {
			if r.compared {
				advantages[i] = append(advantages[i], r.Advantage)
			}
		}
	}
	return advantages
}

// restOfReward is what a rollout earned apart from the reward that has the steps.
func (e *Estimator) restOfReward(g Group, result *Result, i int) float64 {
	rest := result.Rollouts[i].Penalty
	for k, values := range g.Rewards {
		switch {
		case k == g.Steps.Reward || len(values) == 0:
		case math.IsNaN(values[i]):
			rest += e.weights[k] * result.Imputed[k]
		default:
			rest += e.weights[k] * values[i]
		}
	}
	return rest
}

// tiled stretches spans over the whole text: each starts where the one before
// it ends, and the last runs to the end.
func tiled(spans []assay.Span, advantages []float64, length int) []assay.Span {
	tiles, start := make([]assay.Span, len(spans)), 0
	for k, span := range spans {
		tiles[k] = assay.Span{Start: start, End: min(max(span.End, start), length), Value: advantages[k]}
		start = tiles[k].End
	}
	tiles[len(tiles)-1].End = length
	return tiles
}

// unparsed divides a text with no spans into its first character and the rest.
func unparsed(first, rest float64, length int) []assay.Span {
	cut := min(1, length)
	return []assay.Span{{Start: 0, End: cut, Value: first}, {Start: cut, End: length, Value: rest}}
}
