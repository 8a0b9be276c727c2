package verify

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestPairBest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		columns := rapid.IntRange(1, 5).Draw(t, "columns")
		row := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1.0 / 3, 0.5, 1, 5.0 / 3, 2, 4}), columns, columns)
		credit := rapid.SliceOfN(row, 1, 5).Draw(t, "credit")
		if got, want := pairBest(credit), tryEveryPairing(credit, 0); math.Abs(got-want) > 1e-9 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func tryEveryPairing(credit [][]float64, taken uint) float64 {
	if len(credit) == 0 {
		return 0
	}
	best := tryEveryPairing(credit[1:], taken)
	for j, x := range credit[0] {
		if taken&(1<<j) == 0 {
			best = max(best, x+tryEveryPairing(credit[1:], taken|1<<j))
		}
	}
	return best
}
