package verify_test

import (
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

// FuzzRules covers the rules that read a reference and a response, and have no target of their own.
func FuzzRules(f *testing.F) {
	scorers := []assay.Scorer{
		rewardtest.New(f, new(verify.Format), "{}"),
		rewardtest.New(f, new(verify.Format), "free_text: true"),
		rewardtest.New(f, new(verify.ShortAnswer), "{}"),
		rewardtest.New(f, new(verify.ShortAnswer), "metric: f1"),
		rewardtest.New(f, new(verify.ShortAnswer), "metric: contains"),
		rewardtest.New(f, new(verify.JSONSchema), "{}"),
		rewardtest.New(f, new(verify.Regex), `{pattern: '(\d+)', compare: true}`),
		rewardtest.New(f, new(verify.Repetition), "n: 2"),
	}
	f.Add(`["think", "answer"]`, "<think>a</think>\n<answer>b</answer>")
	f.Add(`["The Beatles", "披头士"]`, "<answer>the beatles, the beatles 披头士</answer>")
	f.Add(`{"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}}`, "```json\n{\"a\": {}}\n```")
	f.Add("12.0", "It is 12.")
	f.Fuzz(func(t *testing.T, reference, response string) {
		for i, scorer := range scorers {
			s := rewardtest.One(t, scorer, reference, response)
			if s.Value != nil && !(0 <= *s.Value && *s.Value <= 1) {
				t.Errorf("scorer %d gave %v", i, *s.Value)
			}
		}
	})
}
