package advantage_test

import (
	"math"
	"slices"
	"testing"

	"github.com/assay/assay/advantage"
)

func TestBalancePositions(t *testing.T) {
	const none, first, second = 0, 1, 2
	// Before any weight, each group's advantages are +1 and −1.
	pair := func(right, wrong int) advantage.Group {
		return advantage.Group{Rewards: [][]float64{{2, 0}}, Tokens: []int{1, 1}, Verdicts: []int{right, wrong}}
	}
	e, err := advantage.New(advantage.Options{Estimator: "dr_grpo", BalancePositions: true}, []float64{1})
	if err != nil || !e.DependsOnBatch() {
		t.Fatal(e, err)
	}
	for _, c := range []struct {
		name   string
		groups []advantage.Group
		want   []float64
	}{
		{"even", []advantage.Group{pair(first, second)}, []float64{1, -1}},
		{"three in four for the first", []advantage.Group{pair(first, first), pair(second, first)}, []float64{2.0 / 3, -1.5, 2, -1.5}},
		{"all for the first, clipped", []advantage.Group{pair(first, none)}, []float64{5.0 / 9, -1}},
		{"no verdicts", []advantage.Group{pair(none, none)}, []float64{1, -1}},
	} {
		results, err := e.Estimate(c.groups)
		var got []float64
		for _, result := range results {
			got = append(got, result.Rollouts[0].Advantage, result.Rollouts[1].Advantage)
		}
		if err != nil || !slices.EqualFunc(got, c.want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
			t.Errorf("%s: got %v, %v; want %v", c.name, got, err, c.want)
		}
	}
	short := pair(first, second)
	short.Verdicts = short.Verdicts[:1]
	for _, g := range []advantage.Group{short, pair(first, 3), pair(first, -1)} {
		if _, err := e.Estimate([]advantage.Group{g}); err == nil {
			t.Errorf("%v was accepted", g.Verdicts)
		}
	}
}
