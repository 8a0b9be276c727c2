package audit

import (
	"math"
	"testing"
)

func clusters(groups ...[]float64) (c clustered) {
	for id, group := range groups {
		for _, x := range group {
			c.add(id, x)
		}
	}
	return c
}

func TestIntervals(t *testing.T) {
	type xs = []float64
	for _, tt := range []struct {
		why             string
		got             *Estimate
		mean, low, high float64
	}{
		{"lone observations give Student's", clusters(xs{1}, xs{2}, xs{3}).mean(), 2, -0.4843, 4.4843},
		{"copies add nothing", clusters(xs{1, 1}, xs{2, 2}, xs{3, 3}).mean(), 2, -0.4843, 4.4843},
		{"all paid, so a group is one trial", clusters(xs{1, 1}, xs{1, 1}, xs{1, 1}).share(), 1, 0.4385, 1},
		{"none paid", clusters(xs{0, 0}, xs{0, 0}, xs{0, 0}).share(), 0, 0, 0.5615},
		{"groups that agree give Wilson's", clusters(xs{1, 0}, xs{0, 1}, xs{1, 0}, xs{0, 1}, xs{1, 0}).share(), 0.5, 0.2366, 0.7634},
		{"groups that differ widen it", clusters(xs{1, 1}, xs{1, 1}, xs{0, 0}, xs{0, 0}).share(), 0.5, 0.1253, 0.8747},
	} {
		if e := tt.got; e.Mean != tt.mean || math.Abs(*e.Low-tt.low) > 1e-3 || math.Abs(*e.High-tt.high) > 1e-3 {
			t.Errorf("%s: got %v from %v to %v", tt.why, e.Mean, *e.Low, *e.High)
		}
	}
	if e := clusters(xs{1, 3}).mean(); e.Mean != 2 || e.Low != nil || clusters().mean() != nil || clusters().share() != nil {
		t.Errorf("got %+v", e)
	}
	for freedom, want := range map[int]float64{6: 2.447, 30: 2.042} {
		if got := student(freedom); math.Abs(got-want) > 3e-3 {
			t.Errorf("t with %d degrees of freedom: got %v", freedom, got)
		}
	}
}
