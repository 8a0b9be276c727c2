// Package reward holds what every reward type shares: how it is built from
// its settings, and how it reads a rollout and a reference.
package reward

import (
	"context"
	"unicode/utf8"

	"github.com/assay/assay"
)

// Settings are one reward type's recipe keys, as a pointer to a struct tagged
// for package settings. The engine decodes a recipe into it and calls New.
type Settings interface {
	// New returns the scorer. An error made by settings.Errorf is reported
	// at the line of the key that it names.
	New(Env) (assay.Scorer, error)
}

// Env is what a reward may know of the recipe around it.
type Env struct {
	// Name is the reward's name in the recipe.
	Name string
	// Needs lists the rewards named by `needs`. Every rollout that the scorer
	// sees has their values in its Rewards.
	Needs []string
}

// A Floor is a scorer whose value for a wrong answer is not 0.
type Floor interface {
	Floor() float64
}

// A Rule is a pointwise scorer in two stages. It reads what a group shares,
// usually the reference, once, and returns the function that scores each
// rollout. Its error, made by [NoReference] or [BadReference], makes every
// score of the group missing.
type Rule func(*assay.Group) (func(*assay.Rollout) assay.Score, error)

// Score implements [assay.Scorer].
func (rule Rule) Score(_ context.Context, g *assay.Group) ([]assay.Score, error) {
	scores := make([]assay.Score, len(g.Rollouts))
	score, err := rule(g)
	for i := range scores {
		if err != nil {
			scores[i].Error = err.Error()
		} else {
			scores[i] = score(&g.Rollouts[i])
		}
	}
	return scores, nil
}

// Pointwise returns the Rule for a reward that reads nothing but the rollout.
func Pointwise(score func(*assay.Rollout) assay.Score) Rule {
	return func(*assay.Group) (func(*assay.Rollout) assay.Score, error) { return score, nil }
}

// Value returns a score of x. By convention evidence has "reason", a short
// phrase, and "extracted" where part of the text was singled out.
func Value(x float64, evidence assay.Evidence) assay.Score {
	return assay.Score{Value: &x, Evidence: evidence}
}

// Verdict returns a score of 1 when right, and otherwise 0.
func Verdict(right bool, evidence assay.Evidence) assay.Score {
	if right {
		return Value(1, evidence)
	}
	return Value(0, evidence)
}

// Wrong returns a score of 0 whose evidence is the reason alone.
func Wrong(reason string) assay.Score {
	return Value(0, assay.Evidence{"reason": reason})
}

// Excerpt shortens text for use as evidence or in an error.
func Excerpt(text string) string {
	end := 240
	if len(text) <= end {
		return text
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
