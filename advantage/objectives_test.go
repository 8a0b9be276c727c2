package advantage_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
)

// lone estimates a batch of one group, whose rewards have these weights, or else one of 1.
func lone(t *testing.T, o advantage.Options, g advantage.Group, weights ...float64) advantage.Result {
	t.Helper()
	if weights == nil {
		weights = []float64{1}
	}
	g.Tokens = slices.Repeat([]int{3}, len(g.Rewards[0]))
	e, err := advantage.New(o, weights)
	if err != nil {
		t.Fatal(err)
	}
	results, err := e.Estimate([]advantage.Group{g})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func rewarded(values ...float64) advantage.Group {
	return advantage.Group{Rewards: [][]float64{values}}
}

func withStatus(g advantage.Group, status ...advantage.Status) advantage.Group {
	g.Status = status
	return g
}

const passed, failed, excluded = advantage.Passed, advantage.Failed, advantage.Excluded

func TestPassFlags(t *testing.T) {
	gap := math.NaN()
	by := func(g advantage.Group, values ...float64) advantage.Group {
		g.Pass = values
		return g
	}
	total, named := advantage.Options{Clip: "signed"}, advantage.Options{UsePass: true}
	for name, c := range map[string]struct {
		options advantage.Options
		group   advantage.Group
		want    string
	}{
		"the total":              {total, rewarded(1, 0, -1, gap), "true false false - 0.33"},
		"at the threshold":       {advantage.Options{Clip: "signed", PassThreshold: 0.5}, rewarded(0.5, 0.6), "false true 0.50"},
		"a failer's 0 is not it": {advantage.Options{Clip: "signed", PassThreshold: -1}, withStatus(rewarded(0, gap), passed, failed), "true false 0.50"},
		"a named reward":         {named, by(rewarded(1, 1, 0), 0, gap, 1), "false - true 0.50"},
		"gates and masks":        {named, withStatus(by(rewarded(1, 1, 1), 1, 1, 1), passed, failed, excluded), "true false - 0.50"},
		"it does not apply":      {named, withStatus(rewarded(1, gap), passed, failed), "- -"},
		"not asked for":          {advantage.Options{}, rewarded(1, 0), ""},
	} {
		result := lone(t, c.options, c.group)
		var got []string
		for _, flag := range result.Passed {
			if got = append(got, "-"); flag != nil {
				got[len(got)-1] = fmt.Sprint(*flag)
			}
		}
		if result.PassRate != nil {
			got = append(got, fmt.Sprintf("%.2f", *result.PassRate))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
	if flags := lone(t, total, advantage.Group{Rewards: [][]float64{{1, gap}, {0, 0}}}, 1, 1).Passed; flags[1] != nil {
		t.Error("an imputed value made a rollout pass")
	}
}

func TestClipWidths(t *testing.T) {
	signed := advantage.Options{Estimator: "grpo", Clip: "signed"}
	with := func(base, signal, difficulty float64) advantage.Options {
		o := signed
		o.ClipBase, o.ClipSignal, o.ClipDifficulty = &base, &signal, &difficulty
		return o
	}
	for name, c := range map[string]struct {
		options advantage.Options
		group   advantage.Group
		want    string
	}{
		"the worked example": {signed, rewarded(1, 0, 0, 0), "[0.3655 0.2288 0.2288 0.2288]"},
		"by magnitude":       {advantage.Options{Estimator: "grpo", Clip: "magnitude"}, rewarded(1, 0, 0, 0), "[0.3655 0.3212 0.3212 0.3212]"},
		"no extra terms":     {with(0.2, 0, 0), rewarded(1, 0), "[0.2000 0.2000]"},
		"clamped":            {with(0.5, 1, 0), rewarded(1, 0), "[0.9900 0.0100]"},
		"a constant group":   {signed, rewarded(1, 1), "[0.2000 0.2000]"},
		"a group of one":     {with(0.2, 0, 0.1), rewarded(1), "[0.2000]"},
		"unscorable":         {signed, rewarded(1, 0, 0, 0, math.NaN()), "[0.3655 0.2288 0.2288 0.2288 0.2000]"},
		"after the gates":    {signed, withStatus(rewarded(1, 1), passed, failed), "[0.3000 0.2238]"},
		"after whitening":    {advantage.Options{Estimator: "dr_grpo", Convention: "trl", Whiten: new(true), Clip: "signed"}, rewarded(100, 0, 0, 0), "[0.3655 0.2288 0.2288 0.2288]"},
	} {
		var widths []float64
		for _, clip := range lone(t, c.options, c.group).Clips {
			widths = append(widths, clip.Width)
		}
		if got := fmt.Sprintf("%.4f", widths); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestClipProperties(t *testing.T) {
	const n = 16
	for passes := range n + 1 {
		rewards := make([]float64, n)
		for i := range rewards {
			rewards[i] = float64(i+passes-n) + 0.5
		}
		clips := lone(t, advantage.Options{Estimator: "dr_grpo", Clip: "signed"}, rewarded(rewards...)).Clips
		for i, c := range clips {
			switch {
			case c.Width < 0.1 || c.Width > 0.4 || math.Abs(0.2+c.Signal+c.Difficulty-c.Width) > 1e-15:
				t.Errorf("%d passes: %+v is out of range, or does not add up", passes, c)
			case i > 0 && c.Width <= clips[i-1].Width:
				t.Errorf("%d passes: the width does not rise with the advantage at %d", passes, i)
			case c.Difficulty > 0.1, (c.Difficulty == 0.1) != (passes == n/2), (c.Difficulty == 0) != (passes%n == 0):
				t.Errorf("%d passes: the difficulty term is %v", passes, c.Difficulty)
			}
		}
	}
}

// stepped gives each rollout a text of 10, with spans of 1 at 0, 2, 4 and so on.
func stepped(g advantage.Group, values ...[]float64) advantage.Group {
	g.Steps = &advantage.Steps{Spans: make([][]assay.Span, len(values)), Lengths: slices.Repeat([]int{10}, len(values))}
	for i := range values {
		for k, value := range values[i] {
			g.Steps.Spans[i] = append(g.Steps.Spans[i], assay.Span{Start: 2 * k, End: 2*k + 1, Value: value})
		}
	}
	return g
}

func TestSpanAdvantages(t *testing.T) {
	type row = []float64
	gap := math.NaN()
	for name, c := range map[string]struct {
		estimator string
		group     advantage.Group
		weights   []float64
		want      string
	}{
		"the worked example": {group: stepped(rewarded(1, 0.85, 0, 0.15), row{1, 1, 1}, row{1, 1, 0}, row{0, 0, 0}, row{0, 1, 0}),
			want: "[0.866 0.500 1.500] [0.866 0.500 -0.500] [-0.866 -1.500 -0.500] [-0.866 0.500 -0.500]"},
		"agreement is 0": {group: stepped(rewarded(1, 0), row{0.7, 1}, row{0.7, 0}), want: "[0.000 0.707] [0.000 -0.707]"},
		"unequal counts": {group: stepped(rewarded(1, 1, 0), row{1, 1, 1}, row{1, 0}, row{0}), want: "[0.577 0.707 0.000] [0.577 -0.707] [-1.155]"},
		"unparsed":       {group: stepped(rewarded(1, 0), row{1, 0}, nil), want: "[0.707 0.000] [-0.707 -0.354]"},
		"all unparsed":   {group: stepped(rewarded(0, 0), nil, nil), want: "[0.000 0.000] [0.000 0.000]"},
		"missing":        {group: stepped(rewarded(1, 0, gap), row{1}, row{0}, nil), want: "[0.707] [-0.707] []"},
		"a failer is below every span, and a masked rollout has none": {
			group: withStatus(stepped(rewarded(1, 1, gap, gap), row{1}, row{0}, nil, nil), passed, passed, failed, excluded),
			want:  "[0.707] [-0.707] [-1.707 -1.707] []"},
		"all failed": {group: withStatus(stepped(rewarded(gap), nil), failed), want: "[0.000 0.000]"},
		"other rewards count, by weight": {group: stepped(advantage.Group{Rewards: [][]float64{{1, 0}, {0, 1}}}, row{1, 1}, row{0, 1}),
			weights: row{2, 1}, want: "[0.707 -0.707] [-0.707 0.707]"},
		"missing beside another reward": {group: stepped(advantage.Group{Rewards: [][]float64{{1, 0, gap}, {0, 0, 9}}}, row{1}, row{0}, nil),
			weights: row{1, 1}, want: "[0.707] [-0.707] []"},
		"a dropped group": {estimator: "dapo", group: stepped(rewarded(1, 1), row{1}, row{0}), want: "[] []"},
	} {
		var got []string
		for i, spans := range lone(t, advantage.Options{Estimator: c.estimator}, c.group, c.weights...).Spans {
			values, end := row{}, 0
			for _, span := range spans {
				if span.Start != end || span.End < span.Start {
					t.Errorf("%s: the spans of rollout %d do not tile its text: %v", name, i, spans)
				}
				values, end = append(values, span.Value), span.End
			}
			if got = append(got, fmt.Sprintf("%.3f", values)); spans != nil && end != 10 {
				t.Errorf("%s: the spans of rollout %d end at %d", name, i, end)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, strings.Join(got, " "), c.want)
		}
	}
}

func TestOneSpanIsGRPO(t *testing.T) {
	for _, convention := range []string{"verl", "trl"} {
		g := stepped(rewarded(0.3, 1, -2), []float64{0.3}, []float64{1}, []float64{-2})
		result := lone(t, advantage.Options{Estimator: "grpo", Convention: convention}, g)
		for i, r := range result.Rollouts {
			if got := result.Spans[i][0].Value; got != r.Advantage {
				t.Errorf("%s: rollout %d has %v for its span and %v as a whole", convention, i, got, r.Advantage)
			}
		}
	}
}
