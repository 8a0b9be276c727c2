// Package rewardtest builds and runs scorers in tests, through the same
// decoding as a recipe.
package rewardtest

import (
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Build decodes YAML into a reward type's settings and returns its scorer.
func Build(s reward.Settings, yaml string, env reward.Env) (assay.Scorer, error) {
	node, err := settings.Parse([]byte(yaml))
	if err != nil {
		return nil, err
	}
	if err := node.Decode(s); err != nil {
		return nil, err
	}
	return s.New(env)
}

// New is like [Build] for settings that must be valid.
func New(t testing.TB, s reward.Settings, yaml string) assay.Scorer {
	t.Helper()
	scorer, err := Build(s, yaml, reward.Env{Name: "test"})
	if err != nil {
		t.Fatalf("settings %q: %v", yaml, err)
	}
	return scorer
}

// Group scores a group and checks the contract of [assay.Scorer].
func Group(t testing.TB, scorer assay.Scorer, g *assay.Group) []assay.Score {
	t.Helper()
	scores, err := scorer.Score(t.Context(), g)
	if err != nil {
		t.Fatal(err)
	}
	if len(scores) != len(g.Rollouts) {
		t.Fatalf("%d scores for %d rollouts", len(scores), len(g.Rollouts))
	}
	for i, s := range scores {
		if (s.Value == nil) == (s.Error == "") {
			t.Fatalf("score %d needs either a value or an error: %+v", i, s)
		}
		if s.Value != nil && len(s.Evidence) == 0 {
			t.Fatalf("score %d has no evidence", i)
		}
	}
	return scores
}

// One scores one response against a reference.
func One(t testing.TB, scorer assay.Scorer, reference any, response string) assay.Score {
	t.Helper()
	return Group(t, scorer, &assay.Group{Reference: reference, Rollouts: []assay.Rollout{{Text: response}}})[0]
}
