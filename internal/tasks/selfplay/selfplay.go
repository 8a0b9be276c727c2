// Package selfplay is Search Self-play (arXiv 2510.18821). One policy proposes
// a question for a given answer, and then tries several times to solve it. With
// p the share of those attempts that are right,
//
//	solver   = 1 for the right answer, else 0
//	proposer = 1 − p, if the question passes the rules and the reading check
//
// [Proposer] and [Solver] are the rewards, and [Game] plays a training step.
//
// It departs from the authors' code where that pays for the wrong thing.
// Evidence and queries come from the environment's record, never from the
// policy's text. A failed call is a missing score. The rules work on tokens, in
// any script, and on every alias. The [Pool] holds a question once, and a slot
// that it cannot fill is dropped.
package selfplay

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/slots"
	"github.com/assay/assay/internal/tasks/reading"
)

// The roles, as the column "role" of a group names them.
const (
	roleProposer = "proposer"
	roleSolver   = "solver"
)

// scoreEach scores a group's rollouts at once. A failed call makes one score
// missing, and a bad reference all.
func scoreEach(ctx context.Context, g *assay.Group, score func(context.Context, *assay.Rollout, []string) (assay.Score, error)) ([]assay.Score, error) {
	answers, err := reading.Accepted(g.Reference)
	if err != nil {
		return slices.Repeat([]assay.Score{{Error: err.Error()}}, len(g.Rollouts)), nil
	}
	return judge.Each(ctx, g, func(ctx context.Context, i int) (assay.Score, error) {
		return score(ctx, &g.Rollouts[i], answers)
	})
}

// sample gives a group its prompt and n rollouts. A failed call leaves one
// with no text, whose score is missing wherever the group is scored.
func sample(ctx context.Context, g *assay.Group, agent seek.Options, task string, n int, r *rand.Rand) (err error) {
	first := r.IntN(1 << 30)
	g.Rollouts, err = slots.All(llm.AsPolicy(ctx), n, func(ctx context.Context, i int) (assay.Rollout, error) {
		agent := agent
		agent.Sample = first + i
		record, err := seek.Run(ctx, agent, task)
		if i == 0 {
			g.Prompt = record.Prompt
		}
		if err != nil {
			missing, err := judge.Missing(err)
			return reward.Failed(missing.Error), err
		}
		return record.Rollout(), nil
	})
	return err
}
