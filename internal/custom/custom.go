// Package custom runs rewards that were written for something else: a Python
// function with TRL's or verl's signature, or a reward server.
//
// What is run or called comes from the recipe alone. A row supplies arguments,
// and they travel as JSON data.
package custom

import (
	"context"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
)

// A scoreFunc scores some of a group's rollouts in one call.
type scoreFunc func(ctx context.Context, g *assay.Group, some []assay.Rollout) ([]assay.Score, error)

// singly scores each rollout in a call of its own, all at once, so that one's
// failure costs the others nothing.
func singly(ctx context.Context, g *assay.Group, score scoreFunc) ([]assay.Score, error) {
	return slots.All(ctx, len(g.Rollouts), func(ctx context.Context, i int) (assay.Score, error) {
		switch one, err := score(ctx, g, g.Rollouts[i:i+1]); {
		case slots.Late(ctx, err):
			return reward.Late(), nil
		case err != nil:
			return assay.Score{}, err
		default:
			return one[0], nil
		}
	})
}

// perResponse are the columns that a recipe says have an item for each rollout.
type perResponse []string

// Lists implements [reward.Listed].
func (p perResponse) Lists() []string { return p }
