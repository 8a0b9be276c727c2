package stats

import "testing"

func TestReaches(t *testing.T) {
	for _, c := range []struct {
		terms     []float64
		threshold float64
		want      bool
	}{
		{[]float64{0.7, 0.2, 0.1}, 1, true},
		{[]float64{0.3, -0.1, -0.2}, 0, true},
		{[]float64{-0.1, -0.2}, -0.3, true},
		{[]float64{0.999999}, 1, false},
		{[]float64{-1e-9}, 0, false},
		{[]float64{0}, 1e-300, false},
	} {
		var sum float64
		for _, x := range c.terms {
			sum += x
		}
		if Reaches(sum, c.threshold) != c.want {
			t.Errorf("%v against %v: want %v", sum, c.threshold, c.want)
		}
	}
}
