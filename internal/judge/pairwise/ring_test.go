package pairwise

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRingPairs(t *testing.T) {
	want := []pair{{0, 1}, {0, 3}, {1, 2}, {1, 4}, {2, 3}, {2, 0}, {3, 4}, {3, 1}, {4, 0}, {4, 2}}
	if got := (ring{}).pairs(5, 0); !slices.Equal(got, want) {
		t.Errorf("pairs %v, want %v", got, want)
	}
}

// noisyRing returns a ring of arbitrary margins, less a share of its comparisons.
func noisyRing(n int, loss float64) (comparisons []comparison) {
	rng := rand.New(rand.NewPCG(1, uint64(n)))
	for _, p := range (ring{}).pairs(n, 0) {
		if rng.Float64() >= loss {
			comparisons = append(comparisons, comparison{pair: p, margin: 4*rng.Float64() - 2})
		}
	}
	return comparisons
}

// The loss is strictly convex, so its minimum is where its gradient vanishes.
func TestFitReachesTheMinimum(t *testing.T) {
	for _, n := range []int{2, 3, 4, 5, 6, 8, 16, 1024} {
		for _, loss := range []float64{0, 0.2, 0.8} {
			comparisons := noisyRing(n, loss)
			s, bias := fit(n, comparisons)
			gradient := make([]float64, n+1)
			copy(gradient, s) // of 0.5·Σs²
			for _, c := range comparisons {
				residual := c.margin - (s[c.a] - s[c.b]) - bias
				gradient[c.a] -= 2 * residual
				gradient[c.b] += 2 * residual
				gradient[n] -= 2 * residual
			}
			if i := slices.IndexFunc(gradient, func(x float64) bool { return !near(x, 0) }); i >= 0 {
				t.Errorf("n = %d with %v lost: gradient[%d] = %v", n, loss, i, gradient[i])
			}
		}
	}
}

func BenchmarkFit(b *testing.B) {
	comparisons := noisyRing(1024, 0)
	for b.Loop() {
		fit(1024, comparisons)
	}
}
