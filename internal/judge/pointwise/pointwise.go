// Package pointwise holds the rewards in which a model looks at one rollout at
// a time: [Rubric], [Reference], [Grade], [RewardModel] and [Labels].
package pointwise

import (
	"context"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/reward"
)

// An assessor is one juror's way to score a rollout. Its error is a call's.
type assessor func(context.Context, judge.Juror, *assay.Rollout) (assay.Score, error)

// A method is a [reward.Rule] that may ask a model. It reads what a group
// shares, and its error makes every score of the group missing.
type method func(*assay.Group) (assessor, error)

// score has one juror assess all the rollouts of a group at once.
func (m method) score(ctx context.Context, j judge.Juror, g *assay.Group) ([]assay.Score, error) {
	assess, unusable := m(g)
	return judge.Each(ctx, g, func(ctx context.Context, i int) (assay.Score, error) {
		if unusable != nil {
			return assay.Score{Error: unusable.Error()}, nil
		}
		return assess(ctx, j, &g.Rollouts[i])
	})
}

// What [judge.Panel] holds when a recipe leaves these keys out.
const (
	defaultCombine   = "mean"
	defaultMaxTokens = 2048
)

// noReply is the reason for a score that took no call.
const noReply = "no answer: the reply is empty, or its think block never closes"

// instructions starts a prompt with the file that prompt_file names, or else with ours.
func instructions(env reward.Env, file, ours string) (judge.Prompt, error) {
	return judge.Instructions(env, "prompt_file", file, ours)
}
