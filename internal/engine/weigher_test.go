package engine_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/served"
	"github.com/assay/assay/internal/weighting"
	"github.com/assay/assay/internal/wire"
)

const medicalRewards = "rewards: {correct: {type: given}, helpful: {type: given}, safe: {type: given, risk: 2}}\n"

var medicalRollouts = [][3]any{{1, 8, 0.9}, {0, 6, 0.7}, {1, 7, 0.8}, {0, 3, 0.1}}

// weighted builds an engine on the worked example's reference, with `helpful` rescaled as scale·r + shift.
func weighted(t *testing.T, recipe string, scale, shift float64) *engine.Engine {
	t.Helper()
	given := build(t, "rewards: {a: {type: given}}", nil).Rewards()[0].Fingerprint
	text, _ := weighting.Reference{
		"correct": {Mean: 0.5, Std: 0.5, Count: 256, Scorer: given},
		"helpful": {Mean: 4*scale + shift, Std: 2 * scale, Count: 256, Scorer: given},
		"safe":    {Mean: 0.8, Std: 0.1, Count: 256, Scorer: given},
	}.Encode()
	path := filepath.Join(t.TempDir(), "reference.json")
	if err := os.WriteFile(path, text, 0o666); err != nil {
		t.Fatal(err)
	}
	return build(t, strings.Replace(recipe, "FILE", fmt.Sprintf("%q", path), 1), nil)
}

func medicalRow(columns string, rollouts ...[3]any) string {
	var responses []any
	for i, r := range rollouts {
		responses = append(responses, map[string]any{"tokens": 5 + i, "rewards": map[string]any{"correct": r[0], "helpful": r[1], "safe": r[2]}})
	}
	text, _ := json.Marshal(responses)
	return fmt.Sprintf(`{%s "responses": %s}`, columns, text)
}

func TestWeightedRewards(t *testing.T) {
	const adaptive, frozen = "weighting: {reference: FILE, adaptive: true}", "weighting: {reference: FILE}"
	for name, c := range map[string]struct {
		block        string
		scale, shift float64
		rollouts     [][3]any
		want         []float64
	}{
		"the worked example":        {adaptive, 1, 0, medicalRollouts, []float64{1.3088, -0.3824, 0.7788, -2.3481}},
		"rescaling changes nothing": {adaptive, 100, 7, [][3]any{{1, 807, 0.9}, {0, 607, 0.7}, {1, 707, 0.8}, {0, 307, 0.1}}, []float64{1.3088, -0.3824, 0.7788, -2.3481}},
		"frozen alone":              {frozen, 1, 0, medicalRollouts, []float64{4, -1, 2.5, -6.5}},
		"missing is no penalty":     {frozen, 1, 0, [][3]any{{1, 8, 0.8}, {1, nil, 0.8}}, []float64{3, 3}},
		"missing for all counts 0":  {frozen, 1, 0, [][3]any{{1, nil, 0.8}, {0, nil, 0.8}}, []float64{1, -1}},
		"a constant reference":      {frozen, 0, 1, [][3]any{{0.5, 1, 0.8}, {0.5, 0, 0.8}}, []float64{0, -1}},
	} {
		results, err := weighted(t, medicalRewards+c.block, c.scale, c.shift).Score(t.Context(), groups(t, medicalRow(`"step": 0,`, c.rollouts...)))
		if err != nil {
			t.Fatal(err)
		}
		for i, o := range results[0].Rollouts {
			var sum float64
			for reward, z := range o.Normalised {
				sum += z * results[0].Weighting.Rewards[reward].Weight
			}
			if math.Abs(*o.Reward-c.want[i]) > 6e-5 || math.Abs(sum-*o.Reward) > 1e-12 {
				t.Errorf("%s: rollout %d has %v, and its evidence adds up to %v; want %v", name, i, *o.Reward, sum, c.want[i])
			}
		}
	}
}

func TestWhatMovesTheWeights(t *testing.T) {
	e := weighted(t, medicalRewards+`weighting: {reference: FILE, adaptive: true, update_when: 'split != "test"'}`, 1, 0)
	other := [][3]any{{0, 1, 0.9}, {0, 2, 0.9}, {1, 0, 0.8}}
	safe := map[int64]float64{-1: 1.0 / 3} // its weight, by the step that set it
	for _, c := range []struct {
		why, run, columns string
		rollouts          [][3]any
		setBy             int64
	}{
		{"no step", "a", ``, other, -1},
		{"one rollout", "a", `"step": 2,`, other[:1], -1},
		{"a step", "a", `"step": 2,`, medicalRollouts, 2},
		{"the same again", "a", `"step": 2,`, medicalRollouts, 2},
		{"other rollouts at that step", "a", `"step": 2,`, other, 2},
		{"TRL's evaluation", "a-eval", `"step": 5,`, other, 2},
		{"verl's evaluation", "a-validation", `"step": 5,`, other, 2},
		{"held-out rows", "a", `"step": 5, "split": "test",`, other, 2},
		{"nothing scored", "a", `"step": 5,`, [][3]any{{}, {}, {}}, 2},
		{"a later step", "a", `"step": 5,`, other, 5},
		{"a late step", "a", `"step": 3,`, other, 2},
		{"a step before the first", "a", `"step": 0,`, other, -1},
		{"no step, later", "a", ``, other, 5},
		{"another run", "b", ``, other, -1},
	} {
		ctx := served.With(t.Context(), &served.Request{Name: c.run, Scored: func(string, time.Duration) {}})
		// Both routes share the weights.
		for _, compute := range []func(context.Context, []*assay.Group) ([]assay.Result, error){e.Score, e.Advantages} {
			results, err := compute(ctx, groups(t, medicalRow(c.columns, c.rollouts...)))
			if err != nil {
				t.Fatal(err)
			}
			w := results[0].Weighting
			step, weight := *cmp.Or(w.Step, new(int64(-1))), w.Rewards["safe"].Weight
			if safe[step] = cmp.Or(safe[step], weight); step != c.setBy || weight != safe[step] {
				t.Errorf("%s: step %d set %v; want step %d's %v", c.why, step, weight, c.setBy, safe[c.setBy])
			}
		}
	}
}

func TestWeightedStreamEqualsScore(t *testing.T) {
	rows := groups(t,
		medicalRow(``, medicalRollouts...),
		medicalRow(`"step": 7,`, [3]any{1, nil, 0.2}, [3]any{0, 5, 0.9}, [3]any{}, [3]any{1, 1, 1}),
		medicalRow(`"step": 0,`, medicalRollouts...),
		medicalRow(`"step": 7,`, medicalRollouts[1:]...),
	)
	for _, estimator := range slices.DeleteFunc(advantage.Estimators(), func(name string) bool { return name == "brpo" }) {
		for _, adaptive := range []bool{false, true} {
			recipe := strings.Replace(medicalRewards, "{correct", "{ok: {type: given, field: safe, gate: true, threshold: 0.15}, correct", 1) +
				fmt.Sprintf("advantage: {estimator: %s}\nweighting: {reference: FILE, adaptive: %v}", estimator, adaptive)
			results, err := weighted(t, recipe, 1, 0).Score(t.Context(), rows)
			if err != nil {
				t.Fatal(err)
			}
			var want []byte
			for _, r := range results {
				want = wire.Append(want, r)
			}
			e := weighted(t, recipe, 1, 0)
			for range 2 {
				var got bytes.Buffer
				summary, err := e.Stream(t.Context(), each(rows), &got)
				if err != nil || !bytes.Equal(got.Bytes(), want) || summary.Rollouts != 15 {
					t.Fatalf("%s, adaptive %v: got %s, %v; want %s", estimator, adaptive, &got, err, want)
				}
			}
		}
	}
}

func each(groups []*assay.Group) iter.Seq2[*assay.Group, error] {
	return func(yield func(*assay.Group, error) bool) {
		for _, g := range groups {
			if !yield(g, nil) {
				return
			}
		}
	}
}

func TestFingerprint(t *testing.T) {
	of := func(recipe string) string { return build(t, recipe, nil).Rewards()[0].Fingerprint }
	const judged = "models: {j: {url: 'http://127.0.0.1:9/%s', model: %s}}\nrewards: {a: {type: reference}}"
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"rewards: {a: {type: length, max: 10}}", "rewards: {b: {max: 10.0, type: LENGTH, shape: Linear, weight: 2, category: x, risk: 2}}", true},
		{"rewards: {a: {type: math}}", "rewards: {a: {type: math, gate: true, threshold: 1}}", true},
		{"rewards: {a: {type: length, max: 10}}", "rewards: {a: {type: length, max: 11}}", false},
		{"rewards: {a: {type: math}}", "rewards: {a: {type: math, fallback: {type: choice}}}", false},
		{"rewards: {a: {type: math}}", "rewards: {a: {type: math}}\nthinking: prefilled", false},
		{fmt.Sprintf(judged, "here", "small"), fmt.Sprintf(judged, "there", "small"), true},
		{fmt.Sprintf(judged, "here", "small"), fmt.Sprintf(judged, "here", "large"), false},
	} {
		if same := of(c.a) == of(c.b); same != c.same {
			t.Errorf("%s\n%s\nsame is %v", c.a, c.b, same)
		}
	}
}

func TestCategoriesRankFailures(t *testing.T) {
	criterion := func(text, tier string, grade float64) any {
		return assay.Evidence{"text": text, "tier": tier, "grade": grade}
	}
	evidence := map[string]assay.Evidence{
		"a": {"criteria": []any{criterion("dose", "essential", 0.5), criterion("tone", "plain", 1), criterion("guess", "pitfall", 0)}},
		"b": {"criteria": []any{criterion("dose", "essential", 0), criterion("guess", "pitfall", 1)}},
		"c": {"failures": []string{"rude"}},
	}
	judge := &scripted{score: func(r *assay.Rollout) assay.Score {
		if r.Text == "e" {
			return assay.Missing("outage", "no failure of the policy's")
		}
		return assay.Score{Value: new(0.5), Evidence: evidence[r.Text]}
	}}
	e := build(t, "rewards: {j: {type: judge, category: Expert}, r: {type: regex, pattern: '[a-d]', category: format}, l: {type: length, max: 1}}", judge)
	summary, err := e.Stream(t.Context(), each(groups(t, `{"id": "q", "responses": ["a", "b", "c", "d", "e"]}`)), io.Discard)
	const want = "[{expert 4 3 [{j: missed: dose 2 group q} {j: pitfall: guess 1 group q} {j: rude 1 group q}]} " +
		"{format 5 1 [{r: the pattern does not match 1 group q}]}]"
	if err != nil || fmt.Sprint(summary.Categories) != want {
		t.Errorf("got %v, %v", summary, err)
	}
}
