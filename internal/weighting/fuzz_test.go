package weighting

import (
	"math"
	"testing"
)

func FuzzParseReference(f *testing.F) {
	f.Add([]byte(`{"version": 1, "rewards": {"a": {"mean": -0.5, "std": 1e-9, "count": 2, "scorer": "0123"}}}`))
	f.Add([]byte("version: 1\nrewards: {a: {mean: .nan, std: 0, count: 9, scorer: x}}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		reference, _ := ParseReference(text)
		for name, frozen := range reference {
			if z := Normalise(1, frozen.Mean, frozen.Scale()); math.IsNaN(z) || frozen.Count < 2 {
				t.Errorf("%s was read as %+v, which normalises 1 to %v", name, frozen, z)
			}
		}
	})
}
