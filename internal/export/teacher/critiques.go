package teacher

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/judge/training"
)

// Critiques plans Writing-Zero's data (arXiv 2506.00103). The teacher critiques
// each pair in both orders, and the cold start has both critiques of each pair
// that it gets right both times. Every pair is a task for RL, in both orders,
// which is our way to leave a judge nothing to gain by position.
func Critiques(set *eval.Set, critic pairwise.Critic) (*Plan, error) {
	plan := newPlan(set, sftFile, rlFile)
	pairs, err := plan.report.pairs(set)
	plan.run = func(ctx context.Context, s *session) error {
		id := func(p pair, place int) string { return fmt.Sprint(p.id, "/", place) }
		for _, p := range pairs {
			for place := 1; place <= 2; place++ {
				s.write(rlFile, export.Task{ID: id(p, place), Prompt: turns(critic.Request(p.Group, p.shown(place))), Reference: place})
			}
		}
		return each(ctx, s, "Critiquing pairs in both orders", pairs, func(ctx context.Context, p pair) ([]string, error) {
			return judge.Every(ctx, 2, func(ctx context.Context, i int) (string, error) {
				c, err := critic.Ask(ctx, s.Juror, p.Group, p.shown(i+1))
				return fmt.Sprintf(`{"principles":%s,"critique":%s,"score_a":%s,"score_b":%s}`, quoted(c.Principles), quoted(c.Critique), quoted(c.A), quoted(c.B)), err
			})
		}, func(p pair, critiques []string) {
			switch first, second := prefers(critiques[0], 1), prefers(critiques[1], 2); {
			case first && second:
				for i, critique := range critiques {
					s.demonstrate(sftFile, id(p, i+1), critic.Request(p.Group, p.shown(i+1)), critique)
				}
			case first || second:
				s.LeftOut["the teacher is right in one order only"]++
			default:
				s.LeftOut[teacherWrong]++
			}
		})
	}
	return plan, err
}

// prefers reports whether the reward's parser finds the higher score in a place. A tie prefers neither.
func prefers(critique string, place int) bool {
	scores, err := training.ParseScores(critique)
	return err == nil && scores[place-1] > scores[2-place]
}

func quoted(text string) []byte { return jsonx.AppendString(nil, text) }
