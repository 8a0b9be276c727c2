package pointwise

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/stats"
)

// ComparesRollouts implements [reward.MayCompare].
func (s *Rubric) ComparesRollouts() bool { return s.DeadZone > 0 || s.Stretch > 1 }

// Absolute implements [reward.Absolute].
func (*Rubric) Absolute() {}

// shaped turns a group's rubric scores into QuarkMedBench's training reward:
// scores within the dead zone of each other become equal, and then those above
// a baseline move away from it.
//
// The paper says neither how to settle a chain of near scores nor what to do
// without reference models. The buckets and the group's mean are ours, and so
// is that a veto's cap outlasts both steps.
type shaped struct {
	*Rubric
	inner assay.Scorer
}

// Score implements [assay.Scorer].
func (s shaped) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	baseline, given, problem := s.baselineOf(g)
	if problem.Error != "" {
		return slices.Repeat([]assay.Score{problem}, len(g.Rollouts)), nil
	}
	scores, err := s.inner.Score(ctx, g)
	if err != nil {
		return nil, err
	}
	var all, free []float64
	for _, score := range scores {
		if score.Value == nil {
			continue
		}
		if all = append(all, *score.Value); !capped(score) {
			free = append(free, *score.Value)
		}
	}
	if slices.Sort(all); !given && len(all) > 0 {
		baseline = stats.Mean(all)
	}
	levelled := buckets(free, s.DeadZone)
	for i, score := range scores {
		if score.Value == nil {
			continue
		}
		evidence := maps.Clone(score.Evidence)
		if evidence["unshaped"] = *score.Value; s.Stretch > 1 {
			evidence["baseline"] = baseline
		}
		if scores[i].Evidence = evidence; !capped(score) {
			scores[i].Value = new(stretch(levelled[*score.Value], baseline, s.Stretch))
		}
	}
	return scores, nil
}

// baselineOf returns the row's baseline if it is needed and there is one, or else a missing score.
func (s *Rubric) baselineOf(g *assay.Group) (baseline float64, given bool, problem assay.Score) {
	column := cmp.Or(s.BaselineField, "baseline")
	field, _ := g.Field(column)
	switch x, ok := assay.Number(field); {
	case s.Stretch == 1, reward.Absent(field) && s.BaselineField == "":
		return 0, false, problem
	case reward.Absent(field):
		return 0, false, assay.Missing("no baseline", "the row has nothing in "+column+", which baseline_field names")
	case !ok || !(math.Abs(x) <= maxWeight):
		return 0, false, assay.Missing("bad baseline", column+" is not a number within ±1,000,000")
	default:
		return x, true, problem
	}
}

// buckets maps each value to the mean of its bucket. Going up, a value starts
// a new bucket once it is width or more above the lowest of the last.
func buckets(values []float64, width float64) map[float64]float64 {
	const rounding = 1e-9 // 0.7 − 0.6 is less than 0.1
	means := map[float64]float64{}
	for rest := slices.Sorted(slices.Values(values)); len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n]-rest[0] < width-rounding {
			n++
		}
		mean := stats.Mean(rest[:n])
		for _, x := range rest[:n] {
			means[x] = mean
		}
		rest = rest[n:]
	}
	return means
}

func stretch(x, baseline, factor float64) float64 {
	if x <= baseline || factor == 1 {
		return x
	}
	return baseline + factor*(x-baseline)
}

// capped reports whether a veto, in any vote, holds a score at 0 or below.
func capped(score assay.Score) bool {
	votes, _ := score.Evidence["votes"].([]any)
	return *score.Value <= 0 && slices.ContainsFunc(append([]any{score.Evidence}, votes...), func(vote any) bool {
		evidence, _ := vote.(assay.Evidence)
		guards, _ := evidence["guards"].([]string)
		return slices.Contains(guards, "veto")
	})
}
