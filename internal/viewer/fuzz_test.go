package viewer

import (
	"testing"
)

// A stored recipe may be another version's, or damaged.
func FuzzRecipe(f *testing.F) {
	f.Add("rewards: {a: {type: math, weight: 2}, b: {type: format, gate: true}}\nadvantage: {estimator: GDPO, convention: trl}")
	f.Add("rewards:\n  a: &x {weight: '${W}'}\n  b: *x\n  7:\nadvantage: {whiten: false, scale: [batch]}")
	f.Add(`{"rewards": [1], "advantage": "grpo"}`)
	f.Add("\ufeffrewards: {a")
	f.Fuzz(func(t *testing.T, text string) {
		r := readRecipe([]byte(text))
		if r.estimator == nil || r.grpo == nil || len(r.standardise([]float64{0, 1})) != 2 {
			t.Errorf("%+v lacks a default", r)
		}
		names := map[string]bool{"other": true}
		for _, w := range r.rewards {
			names[w.Name] = true
		}
		for _, w := range r.among(names) {
			delete(names, w.Name)
		}
		if len(names) > 0 {
			t.Errorf("the rewards %v are lost", names)
		}
	})
}
