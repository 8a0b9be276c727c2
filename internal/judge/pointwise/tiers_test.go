package pointwise

import (
	"math/rand/v2"
	"testing"

	"github.com/assay/assay"
)

func TestTiers(t *testing.T) {
	var criteria []criterion
	for _, k := range []tier{essential, essential, essential, important, important, important, highlight, highlight, pitfall, pitfall} {
		criteria = append(criteria, criterion{tier: k, weight: tierWeights[k]})
	}
	guarded := Tiers{Saturation: 2, Truncation: true}
	score := func(s Tiers, grades ...float64) float64 { return s.value(s.add(criteria, grades)) }
	near(t, assay.Score{Value: new(score(Tiers{}, 1, 1, .5, 1, 1, .5, 1, 0, .5, 0))}, 0.682)
	near(t, assay.Score{Value: new(score(guarded, 1, 1, .5, 1, 1, .5, 1, 0, .5, 0))}, 0.636)
	near(t, assay.Score{Value: new(score(guarded, 1, 1, .5, 1, 1, .5, 1, 0, 1, .5))}, 0.182)

	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		grades := make([]float64, len(criteria))
		for i := range grades {
			grades[i] = float64(rng.IntN(3)) / 2
		}
		before, i := score(guarded, grades...), rng.IntN(len(grades))
		grades[i] = 1
		if gain := score(guarded, grades...) - before; gain != 0 && gain < 0 != (criteria[i].tier == pitfall) {
			t.Fatalf("raising item %d of %v gained %v", i, grades, gain)
		}
		clear(grades[:3])
		if max(score(Tiers{Saturation: 2}, grades...), score(Tiers{Truncation: true}, grades...)) > 0 {
			t.Fatalf("%v earns points with no essentials", grades)
		}
	}
}
