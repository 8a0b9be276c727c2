package advantage_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/assay/assay/advantage"
)

// forBatches calls check with seeded random batches of a binary, a graded and
// a continuous reward.
func forBatches(check func(rng *rand.Rand, batch []advantage.Group)) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		batch := make([]advantage.Group, 1+rng.IntN(4))
		for i := range batch {
			g := advantage.Group{Rewards: make([][]float64, 3)}
			for range 2 + rng.IntN(7) {
				g.Tokens = append(g.Tokens, 1+rng.IntN(500))
				for k, value := range []float64{float64(rng.IntN(2)), float64(rng.IntN(4)) / 10, rng.NormFloat64()} {
					g.Rewards[k] = append(g.Rewards[k], value)
				}
			}
			batch[i] = g
		}
		check(rng, batch)
	}
}

// edited returns a deep copy of the batch after a change to each group.
func edited(batch []advantage.Group, change func(*advantage.Group)) []advantage.Group {
	out := make([]advantage.Group, len(batch))
	for i, g := range batch {
		out[i].Tokens = slices.Clone(g.Tokens)
		for _, values := range g.Rewards {
			out[i].Rewards = append(out[i].Rewards, slices.Clone(values))
		}
		change(&out[i])
	}
	return out
}

func run(t *testing.T, o advantage.Options, batch []advantage.Group) []float64 {
	t.Helper()
	return advantages(estimate(t, o, nil, batch...)...)
}

func TestOrderOnlyPermutes(t *testing.T) {
	forBatches(func(_ *rand.Rand, batch []advantage.Group) {
		reversed := edited(batch, func(g *advantage.Group) {
			slices.Reverse(g.Tokens)
			for _, values := range g.Rewards {
				slices.Reverse(values)
			}
		})
		slices.Reverse(reversed)
		for _, o := range everyEstimator(nil) {
			got, want := run(t, o, reversed), run(t, o, batch)
			if slices.Reverse(got); !near(got, want, 1e-9) {
				t.Fatalf("%+v:\n%v\n%v", o, got, want)
			}
		}
	})
}

func TestConstantsChangeNothing(t *testing.T) {
	forBatches(func(rng *rand.Rand, batch []advantage.Group) {
		extra := edited(batch, func(g *advantage.Group) {
			g.Rewards = append(g.Rewards, slices.Repeat([]float64{[]float64{.7, 7.7, 1e20}[rng.IntN(3)]}, len(g.Tokens)))
		})
		shifted := edited(batch, func(g *advantage.Group) {
			c := rng.NormFloat64()
			for i := range g.Tokens {
				g.Rewards[2][i] += c
			}
		})
		for _, o := range everyEstimator(nil) {
			want := run(t, o, batch)
			if got := run(t, o, extra); !slices.Equal(got, want) {
				t.Fatalf("%+v with a constant reward:\n%v\n%v", o, got, want)
			}
			if got := run(t, o, shifted); !near(got, want, 1e-9) {
				t.Fatalf("%+v shifted:\n%v\n%v", o, got, want)
			}
		}
	})
}

func TestUnmaskedGroupsSumToZero(t *testing.T) {
	forBatches(func(_ *rand.Rand, batch []advantage.Group) {
		for _, o := range everyEstimator(off) {
			for _, result := range estimate(t, o, nil, batch...) {
				var sum float64
				for _, a := range advantages(result) {
					sum += a
				}
				if masked := result.Kappa < 1; !masked && math.Abs(sum) > 1e-9 {
					t.Fatalf("%+v: sum %v", o, sum)
				}
			}
		}
	})
}

func TestOnlyDecoupledEstimatorsIgnoreScale(t *testing.T) {
	moved := map[string]bool{}
	forBatches(func(_ *rand.Rand, batch []advantage.Group) {
		scaled := edited(batch, func(g *advantage.Group) {
			for i := range g.Tokens {
				g.Rewards[0][i] *= 1000
			}
		})
		for _, name := range []string{"gdpo", "grpo"} {
			o := advantage.Options{Estimator: name, Whiten: off}
			moved[name] = moved[name] || !near(run(t, o, scaled), run(t, o, batch), 1e-4)
		}
	})
	if moved["gdpo"] || !moved["grpo"] {
		t.Errorf("moved: %v", moved)
	}
}

func TestTauRunsFromGDPOToHard(t *testing.T) {
	snr := func(tau float64) advantage.Options { return advantage.Options{Estimator: "gd2po_snr", Tau: &tau} }
	gdpo, hard := advantage.Options{Estimator: "gdpo"}, advantage.Options{Estimator: "gd2po_hard"}
	forBatches(func(_ *rand.Rand, batch []advantage.Group) {
		single := edited(batch, func(g *advantage.Group) { g.Rewards = g.Rewards[2:] })
		if !slices.Equal(run(t, snr(0), batch), run(t, gdpo, batch)) || !slices.Equal(run(t, hard, single), run(t, gdpo, single)) {
			t.Fatal("with τ = 0 or one reward, GD²PO differs from GDPO")
		}
		if !slices.Equal(run(t, snr(1), batch), run(t, hard, batch)) {
			t.Fatal("τ = 1 differs from the hard mask")
		}
		kappa := 1.0
		for tau := 0.0; tau <= 1; tau += 0.1 {
			next := estimate(t, snr(tau), nil, batch...)[0].Kappa
			if next > kappa {
				t.Fatalf("τ = %v keeps more than a lower one", tau)
			}
			kappa = next
		}
	})
}

func TestOutsidersLeaveTheOthersAlone(t *testing.T) {
	forBatches(func(_ *rand.Rand, batch []advantage.Group) {
		// Each group gains a failer, an excluded rollout and one with no reward.
		extended := edited(batch, func(g *advantage.Group) {
			g.Status = append(make([]advantage.Status, len(g.Tokens)), advantage.Failed, advantage.Excluded, advantage.Passed)
			g.Tokens = append(g.Tokens, 99, 99, 99)
			for k := range g.Rewards {
				g.Rewards[k] = append(g.Rewards[k], 100, -100, nan)
			}
		})
		for _, o := range slices.Concat(everyEstimator(on), everyEstimator(off)) {
			want := estimate(t, o, nil, batch...)
			for i, result := range estimate(t, o, nil, extended...) {
				passers := advantages(want[i])
				failer := min(0, slices.Min(passers)) - 1
				if got := advantages(result); !slices.Equal(got, append(passers, failer, 0, 0)) || !result.Rollouts[len(passers)].Kept {
					t.Fatalf("%+v:\n%v\n%v", o, got, passers)
				}
			}
		}
	})
}

func TestTwoPassesEqualOne(t *testing.T) {
	forBatches(func(_ *rand.Rand, groups []advantage.Group) {
		for _, o := range append(everyEstimator(on), advantage.Options{Estimator: "grpo", Scale: "batch"}) {
			e, err := advantage.New(o, []float64{1, 1, 1})
			if err != nil {
				t.Fatal(err)
			}
			batch := e.NewBatch()
			for _, g := range groups {
				if err := batch.Add(g); err != nil {
					t.Fatal(err)
				}
			}
			for i, want := range estimate(t, o, nil, groups...) {
				if got, err := batch.Result(groups[i]); err != nil || !slices.Equal(advantages(got), advantages(want)) {
					t.Fatalf("%+v: %v, %v", o, got, err)
				}
			}
		}
	})
}
