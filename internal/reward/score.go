package reward

import (
	"context"
	"maps"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/slots"
)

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

// Late returns the score of a rollout that a request's deadline overtook.
func Late() assay.Score { return assay.Score{Error: slots.ErrLate.Error()} }

// Excerpt shortens text for use as evidence or in an error.
func Excerpt(text string) string { return prose.Shorten(text, 240) }

// Show is [Excerpt] for any value, which it writes as JSON.
func Show(v any) string { return Excerpt(string(jsonx.Append(nil, v))) }

// EachOnce scores a group in which rollouts may ask for the same work, such as
// running one program. Read returns a rollout's work, or else the zero W and its
// score. Each distinct work is then done once, and all at the same time.
func EachOnce[W comparable](ctx context.Context, g *assay.Group, read func(*assay.Rollout) (W, assay.Score), do func(context.Context, W) (assay.Score, error)) ([]assay.Score, error) {
	scores, askers := make([]assay.Score, len(g.Rollouts)), map[W][]int{}
	var distinct []W
	for i := range g.Rollouts {
		var work, none W
		if work, scores[i] = read(&g.Rollouts[i]); work == none {
			continue
		}
		if askers[work] == nil {
			distinct = append(distinct, work)
		}
		askers[work] = append(askers[work], i)
	}
	earned, err := slots.All(ctx, len(distinct), func(ctx context.Context, k int) (assay.Score, error) { return do(ctx, distinct[k]) })
	for k, score := range earned {
		for _, i := range askers[distinct[k]] {
			scores[i] = score
			scores[i].Evidence = maps.Clone(score.Evidence)
		}
	}
	return scores, err
}
