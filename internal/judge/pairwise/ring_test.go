package pairwise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/assay/assay"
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

func TestRingGivesNoScoreWhereBiasLooksLikeQuality(t *testing.T) {
	for name, c := range map[string]struct {
		settled []pair
		scored  int
	}{
		"one order":                    {[]pair{{0, 1}}, 0},
		"a chain":                      {[]pair{{0, 1}, {1, 2}, {2, 3}}, 0},
		"two paths of one length":      {[]pair{{0, 1}, {1, 3}, {0, 2}, {2, 3}}, 0},
		"both orders":                  {[]pair{{0, 1}, {1, 0}}, 2},
		"two paths of unequal lengths": {[]pair{{0, 1}, {1, 2}, {0, 2}}, 3},
		"a bias learnt elsewhere":      {[]pair{{0, 1}, {2, 3}, {3, 2}}, 4},
	} {
		var comparisons []comparison
		for _, p := range (ring{}).pairs(4, 0) {
			comparisons = append(comparisons, comparison{pair: p, margin: 1, settled: slices.Contains(c.settled, p)})
		}
		if scores := (ring{}).rank(4, 0, comparisons).scores; len(slices.DeleteFunc(slices.Clone(scores), math.IsNaN)) != c.scored {
			t.Errorf("%s: scores %v, want %d of them", name, scores, c.scored)
		}
	}
}

func TestATextThatLostNoCallIsToldWhyItIsMissing(t *testing.T) {
	comparisons := []comparison{
		{pair: pair{0, 1}, settled: true, ballots: []ballot{{verdict: verdict{grounds: assay.Evidence{}}}}},
		{pair: pair{1, 2}, ballots: []ballot{{failure: assay.Score{Error: "timeout: no reply"}}}},
	}
	got := newAccount([]string{"a", "b", "c"}, comparisons, ring{}.rank(3, 0, comparisons), "").score(0)
	if got.Value != nil || got.Error != "timeout: no reply" {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkFit(b *testing.B) {
	comparisons := noisyRing(1024, 0)
	for b.Loop() {
		fit(1024, comparisons)
	}
}
