// Package custom runs rewards that were written for something else: a Python
// function with TRL's or verl's signature, or a reward server.
//
// What is run or called comes from the recipe alone. A row supplies arguments,
// and they travel as JSON data.
package custom

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay"
)

// A scoreFunc scores some of a group's rollouts in one call.
type scoreFunc func(ctx context.Context, g *assay.Group, some []assay.Rollout) ([]assay.Score, error)

// singly scores each rollout in a call of its own, all at once, so that one's
// failure costs the others nothing.
func singly(ctx context.Context, g *assay.Group, score scoreFunc) ([]assay.Score, error) {
	scores := make([]assay.Score, len(g.Rollouts))
	calls, ctx := errgroup.WithContext(ctx)
	for i := range scores {
		calls.Go(func() error {
			one, err := score(ctx, g, g.Rollouts[i:i+1])
			copy(scores[i:], one)
			return err
		})
	}
	return scores, calls.Wait()
}
