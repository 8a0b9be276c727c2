package advantage_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/advantage"
)

var (
	nan     = math.NaN()
	on, off = new(true), new(false)
)

// estimate runs a batch; nil weights are all 1.
func estimate(t testing.TB, o advantage.Options, weights []float64, groups ...advantage.Group) []advantage.Result {
	t.Helper()
	if weights == nil {
		weights = slices.Repeat([]float64{1}, len(groups[0].Rewards))
	}
	e, err := advantage.New(o, weights)
	if err != nil {
		t.Fatal(err)
	}
	results, err := e.Estimate(groups)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// group returns rollouts of ten tokens each.
func group(rewards ...[]float64) advantage.Group {
	return advantage.Group{Rewards: rewards, Tokens: slices.Repeat([]int{10}, len(rewards[0]))}
}

func advantages(results ...advantage.Result) []float64 {
	var all []float64
	for _, result := range results {
		for _, r := range result.Rollouts {
			all = append(all, r.Advantage)
		}
	}
	return all
}

func near(got, want []float64, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance })
}

// everyEstimator returns each estimator that has a baseline, in each convention.
func everyEstimator(whiten *bool) []advantage.Options {
	var all []advantage.Options
	for _, name := range slices.DeleteFunc(advantage.Estimators(), func(name string) bool { return name == "brpo" }) {
		for _, convention := range []string{"verl", "trl"} {
			all = append(all, advantage.Options{Estimator: name, Convention: convention, Whiten: whiten})
		}
	}
	return all
}

func TestWorkedExample(t *testing.T) {
	first := advantage.Group{Rewards: [][]float64{{1, 1, 0, 0}, {.9, .2, .6, .1}}, Tokens: []int{10, 20, 30, 40}}
	second := group([]float64{1, 0, 0, 0}, []float64{.8, .4, .4, .2})
	type o = advantage.Options
	for _, tt := range []struct {
		options o
		want    []float64
	}{
		{o{Estimator: "grpo"}, []float64{1.2231, .3219, -.4506, -1.0943, 1.4878, -.4058, -.4058, -.6763}},
		{o{Estimator: "grpo", Convention: "trl"}, []float64{1.2229, .3218, -.4505, -1.0942, 1.4876, -.4057, -.4057, -.6762}},
		{o{Estimator: "dr_grpo"}, []float64{.95, .25, -.35, -.85, 1.1, -.3, -.3, -.5}},
		{o{Estimator: "rloo"}, []float64{1.2667, .3333, -.4667, -1.1333, 1.4667, -.4, -.4, -.6667}},
		{o{Estimator: "reinforce_pp_baseline"}, []float64{1.8887, .7532, -.2202, -1.0313, 2.1320, -.1390, -.1390, -.4635}},
		{o{Estimator: "gdpo"}, []float64{1.8097, .4520, -.0141, -.9838, 2.3887, -.1850, -.1850, -.7548}},
		{o{Estimator: "gdpo", Convention: "trl"}, []float64{1.2502, .1139, -.2762, -1.0879, 1.7346, -.4193, -.4193, -.8961}},
		{o{}, []float64{2.0833, .1897, -.4603, -1.8128, 2.8908, -.6987, -.6987, -1.4934}},
		{o{Estimator: "gd2po_snr", Whiten: off}, []float64{1.0416, 0, 0, -.9064, 2.8908, -.6987, -.6987, -1.4934}},
		{o{Estimator: "gd2po_snr", Whiten: off, Tau: new(.2)}, []float64{1.5625, 0, -.3452, -1.3596, 2.8908, -.6987, -.6987, -1.4934}},
		{o{Estimator: "gd2po_hard"}, []float64{1.0170, 0, 0, -.4740, 2.4323, -.3150, -.3150, -.9233}},
	} {
		if got := advantages(estimate(t, tt.options, nil, first, second)...); !near(got, tt.want, 1e-4) {
			t.Errorf("%+v:\ngot  %.4f\nwant %.4f", tt.options, got, tt.want)
		}
	}
}

func TestConstantGroupsAreExactlySilent(t *testing.T) {
	for _, o := range everyEstimator(off) {
		for _, c := range []float64{.1, .7, 7.7} {
			for _, n := range []int{2, 3, 8} {
				result := estimate(t, o, nil, group(slices.Repeat([]float64{c}, n)))[0]
				if got := advantages(result); !result.Silent || !near(got, make([]float64, n), 0) {
					t.Errorf("%+v, %d × %v: %v", o, n, c, got)
				}
				if kept := result.Rollouts[0].Kept; kept == (o.Estimator == "dapo") {
					t.Errorf("%+v, %d × %v: kept = %v", o, n, c, kept)
				}
			}
		}
	}
}

func TestSumsEqualButForRoundingAreFiltered(t *testing.T) {
	result := estimate(t, advantage.Options{Estimator: "dapo"}, nil, group([]float64{.1, .3, .15}, []float64{.2, 0, .15}))[0]
	if !result.Silent || result.Rollouts[0].Kept {
		t.Errorf("got %+v", result)
	}
}

func TestOverlongPenalty(t *testing.T) {
	g := advantage.Group{Rewards: [][]float64{{1, 0, 0, 0}}, Tokens: []int{80, 90, 100, 140}}
	for convention, want := range map[string][]float64{"verl": {0, -.5, -1, -3}, "trl": {0, -.5, -1, -1}} {
		var got []float64
		for _, r := range estimate(t, advantage.Options{Estimator: "dapo", Convention: convention, MaxLength: 100}, nil, g)[0].Rollouts {
			got = append(got, r.Penalty)
		}
		if !near(got, want, 0) {
			t.Errorf("%s: got %v, want %v", convention, got, want)
		}
	}
}

func TestMissingIsNoPenalty(t *testing.T) {
	g := group([]float64{1, 1, 1, 1}, []float64{.7, nan, .7, .7})
	for _, o := range everyEstimator(nil) {
		result := estimate(t, o, nil, g)[0]
		summedAsZero := o.Convention == "trl" && result.Z == nil
		if got := advantages(result); summedAsZero != (got[1] < 0) || !summedAsZero && !near(got, make([]float64, 4), 0) {
			t.Errorf("%+v: %v", o, got)
		}
		if want := map[string]float64{"verl": .7, "trl": 0}[o.Convention]; result.Imputed[1] != want || result.Rollouts[1].Reward != 1+want {
			t.Errorf("%+v: imputed %v, reward %v", o, result.Imputed, result.Rollouts[1].Reward)
		}
	}
}

func TestLoneSurvivorIsNotAGroupOfOne(t *testing.T) {
	for _, o := range everyEstimator(off) {
		result := estimate(t, o, nil, group([]float64{nan, 5, nan}))[0]
		if got := advantages(result); !near(got, []float64{0, 0, 0}, 0) || !math.IsNaN(result.Rollouts[0].Reward) || result.Rollouts[0].Kept {
			t.Errorf("%+v: %+v", o, result)
		}
	}
}

func TestWhiteningOneTokenGivesZero(t *testing.T) {
	for _, o := range everyEstimator(on) {
		if got := advantages(estimate(t, o, nil, advantage.Group{Rewards: [][]float64{{3}}, Tokens: []int{1}})...); got[0] != 0 {
			t.Errorf("%+v: %v", o, got)
		}
	}
}

func TestGates(t *testing.T) {
	const passed, failed, excluded = advantage.Passed, advantage.Failed, advantage.Excluded
	// A skewed second group, so that whitening has a shift to apply.
	other := advantage.Group{Rewards: [][]float64{{1, 0}}, Tokens: []int{1, 100}}
	for _, tt := range []struct {
		name   string
		status []advantage.Status
		want   []float64
	}{
		{"a lone passer", []advantage.Status{passed, failed, failed}, []float64{0, -1, -1}},
		{"all fail", []advantage.Status{failed, failed, failed}, []float64{0, 0, 0}},
		{"all that are known fail", []advantage.Status{failed, excluded, failed}, []float64{0, 0, 0}},
	} {
		for _, o := range everyEstimator(on) {
			g := group([]float64{5, 9, 2})
			g.Status = tt.status
			if got := advantages(estimate(t, o, nil, g, other)[0]); !near(got, tt.want, 0) {
				t.Errorf("%s, %+v: got %v, want %v", tt.name, o, got, tt.want)
			}
		}
	}
}

func TestBadInput(t *testing.T) {
	type o = advantage.Options
	one := group([]float64{1, 0})
	for _, tt := range []struct {
		options o
		weight  float64
		group   advantage.Group
		want    string
	}{
		{o{Estimator: "ppo"}, 1, one, `estimator is "ppo"`},
		{o{Convention: "slime"}, 1, one, "verl, trl"},
		{o{Tau: &nan}, 1, one, "tau"},
		{o{MaxLength: 10, Buffer: 11}, 1, one, "buffer is 11"},
		{o{PenaltyFactor: new(-1.0)}, 1, one, "penalty_factor"},
		{o{Estimator: "grpo", Scale: "batch", Whiten: on}, 1, one, "choose one"},
		{o{}, nan, one, "weight 0"},
		{o{}, 1, group([]float64{1, math.Inf(1)}), "group 0: reward 0 of rollout 1 is +Inf"},
		{o{}, 1, group([]float64{1}, []float64{1}), "2 rewards for 1 weights"},
		{o{}, 1, advantage.Group{Rewards: one.Rewards}, "2 values for 0 lengths"},
		{o{}, 1, advantage.Group{Rewards: one.Rewards, Tokens: []int{1, -1}}, "-1 tokens"},
	} {
		e, err := advantage.New(tt.options, []float64{tt.weight})
		if err == nil {
			_, err = e.Estimate([]advantage.Group{tt.group})
		}
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
	}
}

func TestWhiteningLeavesARolloutOfNoTokensAtZero(t *testing.T) {
	g := advantage.Group{Rewards: [][]float64{{1, 0}}, Tokens: []int{50, 0}}
	if got := advantages(estimate(t, advantage.Options{Estimator: "gd2po_snr"}, nil, g)...); !near(got, []float64{0, 0}, 0) {
		t.Errorf("got %v", got)
	}
}

func TestBRPO(t *testing.T) {
	for _, tt := range []struct {
		name          string
		rewards, want []float64
	}{
		{"passes through", []float64{1, -1, 0, -1, -1, 1}, []float64{1, -1, 0, -1, -1, 1}},
		{"at the limit", []float64{1, 1, 1, 0, 0}, []float64{1, 1, 1, 0, 0}},
		{"an outlier as reference", []float64{-1, -1, 0, -1}, nil},
		{"missing rollouts do not count", []float64{1, 1, 0, nan, nan}, nil},
		{"nothing to compare", []float64{0, nan}, nil},
	} {
		result := estimate(t, advantage.Options{Estimator: "brpo"}, []float64{1}, group(tt.rewards))[0]
		if kept := result.Rollouts[0].Kept; kept != (tt.want != nil) || kept && !near(advantages(result), tt.want, 0) || result.Silent == kept {
			t.Errorf("%s: %+v", tt.name, result)
		}
	}
	if _, err := advantage.New(advantage.Options{Estimator: "brpo"}, []float64{1, 1}); err == nil {
		t.Error("brpo took two rewards")
	}
}

func TestAnUnknownStatusIsRefused(t *testing.T) {
	e, _ := advantage.New(advantage.Options{}, []float64{1})
	if _, err := e.Estimate([]advantage.Group{{Rewards: [][]float64{{1}}, Tokens: []int{1}, Status: []advantage.Status{advantage.Excluded + 1}}}); err == nil {
		t.Error("no error")
	}
}
