package replay

import (
	"context"
	"io"
	"iter"
	"math"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/engine"
)

// Dump replays a trainer's dump, in which each reward is a column under its
// own name, and writes the results.
func Dump(ctx context.Context, groups iter.Seq2[*assay.Group, error], e *engine.Engine, out io.Writer) (*Report, error) {
	r, err := newReplay(ctx, e, out)
	if err != nil {
		return nil, err
	}
	r.groupwise = groupwise(e, e)
	grpo, err := advantage.New(advantage.Options{Estimator: "grpo"}, []float64{1})
	if err != nil {
		return nil, err
	}
	// TRL logs its advantages. verl logs only their source, so its usual estimator is assumed.
	baselines := []struct {
		name string
		of   func(*assay.Group) []standing
	}{
		{"the dump's advantages", logged},
		{"GRPO on the dump's score", func(g *assay.Group) []standing { return estimated(grpo, g) }},
	}
	var name string
	err = r.stream(ctx, func(yield func(*assay.Group, error) bool) {
		for g, err := range groups {
			if err == nil {
				var before []standing
				// The first group that has a baseline decides which it is.
				for _, b := range baselines {
					if name == "" || name == b.name {
						if before = b.of(g); before != nil {
							name = b.name
						}
					}
				}
				r.expect(g, before, nil, "")
			}
			if !yield(g, err) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	r.report.Baseline = name
	return r.finish(func(string) bool { return true }, "name each reward after its column, or write it as {type: given, field: COLUMN}")
}

// column returns each rollout's number under a name, or NaN; or nil if none has one.
func column(g *assay.Group, name string) []float64 {
	values, found := make([]float64, len(g.Rollouts)), false
	for i := range g.Rollouts {
		x, ok := g.Rollouts[i].Rewards[name]
		if !ok {
			field, _ := g.Rollouts[i].Field(name)
			x, ok = assay.Number(field)
		}
		if values[i] = math.NaN(); ok && math.Abs(x) <= advantage.MaxMagnitude {
			values[i], found = x, true
		}
	}
	if !found {
		return nil
	}
	return values
}

func logged(g *assay.Group) (all []standing) {
	for _, x := range column(g, "advantage") {
		if math.IsNaN(x) {
			all = append(all, standing{})
		} else {
			all = append(all, standing{advantage: x, scored: true})
		}
	}
	return all
}

func estimated(e *advantage.Estimator, g *assay.Group) (all []standing) {
	scores := column(g, "score")
	if scores == nil {
		return nil
	}
	result, _ := e.NewBatch().Result(advantage.Group{Rewards: [][]float64{scores}, Tokens: make([]int, len(scores))})
	for _, r := range result.Rollouts {
		all = append(all, standing{advantage: r.Advantage, scored: r.Kept})
	}
	return all
}
