// Package verify holds the rewards that need no model: rules that compare a
// rollout with a reference, or measure the rollout itself.
//
// Each reward is a struct of settings that implements [reward.Settings].
// The rules are described for users in docs/rewards.md.
package verify

import "github.com/assay/assay"

// floored makes a scorer a [reward.Floor].
type floored struct {
	assay.Scorer
	floor float64
}

func (f floored) Floor() float64 { return f.floor }

// asList returns a list's items, and any other value as a list of one.
func asList(v any) []any {
	if list, ok := v.([]any); ok {
		return list
	}
	return []any{v}
}

// firstOf returns the value of the first of the keys that has one.
func firstOf(object map[string]any, keys ...string) any {
	for _, key := range keys {
		if v := object[key]; v != nil {
			return v
		}
	}
	return nil
}
