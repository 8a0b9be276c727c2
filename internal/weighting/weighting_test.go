package weighting

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func method(rewards int) *Method {
	return &Method{Alpha: 0.5, Beta: 0.5, Gamma: 1, Floor: 0.1, Rate: 0.1, Rewards: slices.Repeat([]Reward{{Weight: 1, Target: 1, Risk: 1}}, rewards)}
}

// step moves the weights by one batch, indexed [reward][rollout].
func step(m *Method, last State, z ...[]float64) State {
	b := m.NewBatch()
	for i := range z[0] {
		b.Add(z, i)
	}
	return m.Next(last, 0, b.Factors())
}

func near(t *testing.T, what string, got []float64, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 6e-5 }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestWorkedExample(t *testing.T) {
	z := [][]float64{{1, 0, 1, 0}, {8, 6, 7, 3}, {0.9, 0.7, 0.8, 0.1}}
	for k, f := range []Frozen{{Mean: 0.5, Std: 0.5}, {Mean: 4, Std: 2}, {Mean: 0.8, Std: 0.1}} {
		for i, x := range z[k] {
			z[k][i] = Normalise(x, f.Mean, f.Scale())
		}
	}
	near(t, "z", slices.Concat(z...), 1, -1, 1, -1, 2, 1, 1.5, -0.5, 1, -1, 0, -5)
	m := method(3)
	m.Rewards[2].Risk = 2
	s := step(m, m.Start(), z...)
	for k, want := range [][]float64{{1, 0.5, 0.7851}, {0, 0.125, 0.8996}, {2.25, 3, 0.8829}} {
		f := s.Factors[k]
		near(t, "factors", []float64{f.Weakness, f.Risk, f.Redundancy}, want...)
	}
	near(t, "needs", s.Needs, -0.0351, -0.8371, 1.7421)
	near(t, "shares", s.Shares, 0.3156, 0.3088, 0.3756)
	m.Rate = 1
	near(t, "targets", step(m, m.Start(), z...).Shares, 0.1556, 0.0882, 0.7563)
}

func TestEachFactorAlone(t *testing.T) {
	nan := math.NaN()
	// These two are uncorrelated, and meet the target with no shortfall.
	a, b := []float64{0, 2, 0, 2}, []float64{0, 0, 2, 2}
	for name, c := range map[string]struct {
		z     [][]float64
		first int // the sign of the change in the first reward's share
	}{
		"nothing to choose":                 {[][]float64{a, b}, 0},
		"a lagging reward gains":            {[][]float64{{0, 1, 0, 1}, b}, 1},
		"a bad tail gains at the same mean": {[][]float64{{-1, 3, -1, 3}, b}, 1},
		"a copy loses":                      {[][]float64{a, a, b}, -1},
		"an opposite is no copy":            {[][]float64{a, {2, 0, 2, 0}, b}, 0},
		"a constant is no copy":             {[][]float64{{1, 1, 1, 1}, {1, 1, 1, 1}, b}, 0},
		"two shared rollouts show no copy":  {[][]float64{{0, 2, nan, nan}, a, b}, 0},
		"a reward alone keeps everything":   {[][]float64{{-5, -4, -3, -2}}, 0},
	} {
		m := method(len(c.z))
		change := step(m, m.Start(), c.z...).Shares[0] - m.Start().Shares[0]
		if math.Abs(change) < 1e-12 {
			change = 0
		}
		if got := cmp.Compare(change, 0); got != c.first {
			t.Errorf("%s: the share changed by %v", name, change)
		}
	}
}

func TestAbsentRewardKeepsItsNeed(t *testing.T) {
	m := method(2)
	first := step(m, m.Start(), []float64{1, 2, 3}, []float64{-1, -2, -3})
	second := step(m, first, []float64{1, 2, 3}, nil)
	if second.Needs[1] != first.Needs[1] || second.Factors[1].Seen || second.Shares[1] <= first.Shares[1] {
		t.Errorf("after %+v came %+v", first, second)
	}
}

func TestRecipeWeights(t *testing.T) {
	plain, signed := method(2), method(3)
	signed.Rewards[1].Weight, signed.Rewards[2].Weight = -2, 0
	want := step(plain, plain.Start(), []float64{1, 2, 4}, []float64{-1, -2, 3}).Shares
	got := step(signed, signed.Start(), []float64{1, 2, 4}, []float64{1, 2, -3}, []float64{-5, -5, -4}).Shares
	near(t, "shares with a cost and a bystander", got, want[0], want[1], 0)
}

func TestSharesSumToOneAboveTheFloor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := rapid.IntRange(1, 6).Draw(t, "rewards")
		m := method(k)
		m.Alpha, m.Rate = rapid.Float64Range(0, 1000).Draw(t, "alpha"), rapid.Float64Range(0, 1).Draw(t, "rate")
		value := rapid.OneOf(rapid.Float64Range(-5, 5), rapid.Just(math.NaN()))
		s := m.Start()
		for range 5 {
			s = step(m, s, rapid.SliceOfN(rapid.SliceOfN(value, 4, 4), k, k).Draw(t, "z")...)
			var sum float64
			for _, share := range s.Shares {
				sum += share
			}
			if !(math.Abs(sum-1) < 1e-12 && slices.Min(s.Shares) >= m.Floor/float64(k)-1e-12) {
				t.Fatalf("shares %v", s.Shares)
			}
		}
	})
}

func TestReferenceFile(t *testing.T) {
	want := Reference{"正确": {0.1 + 0.2, 1e-7, 256, "0123456789012345"}, "a: b": {-1e30, 3, 2, "1e10+qwen@2"}}
	text, _ := want.Encode()
	got, err := ParseReference([]byte("\uFEFF" + strings.ReplaceAll(string(text), "\n", "\r\n")))
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for text, problem := range map[string]string{
		``:                         "reads version 1",
		`{"version": 2, "new": 1}`: "reads version 1",
		`{"version": 1}`:           "rewards: required",
		`{"version": 1, "rewards": {"a": {"mean": 0, "std": -1, "count": 2, "scorer": "x"}}}`:   "below the least",
		`{"version": 1, "rewards": {"a": {"mean": 0, "std": 1, "count": 1, "scorer": "x"}}}`:    "below the least",
		`{"version": 1, "rewards": {"a": {"mean": NaN, "std": 1, "count": 2, "scorer": "x"}}}`:  "want a number",
		`{"version": 1, "rewards": {"a": {"mean": null, "std": 1, "count": 2, "scorer": "x"}}}`: "mean: required",
	} {
		if _, err := ParseReference([]byte(text)); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: got %v, want %q", text, err, problem)
		}
	}
}
