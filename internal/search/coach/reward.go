package coach

import (
	"context"
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/verify"
)

// Settings are the keys of the reward for a step's rubric. The reference is a [Point].
type Settings struct {
	judge.Panel
	Mode string `key:"mode" default:"criteria" enum:"criteria,ranking" help:"How a rubric orders the actions. With criteria, the judge checks each action in a call of its own and code adds the weights. With ranking, it places them all in one call, which is cheaper but lets its own taste in."`
}

// leastDistinct is the share of 4-grams that must differ for a rubric to be judged at all.
const leastDistinct = 0.6

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (assay.Scorer, error) {
	repetition, err := (&verify.Repetition{N: 4}).New(env)
	if err != nil {
		return nil, err
	}
	return s.Scorer(env, func(ctx context.Context, j judge.Juror, g *assay.Group) ([]assay.Score, error) {
		point, bad := readPoint(g.Reference)
		distinct, err := repetition.Score(ctx, g)
		if err != nil {
			return nil, err
		}
		return judge.Each(ctx, g, func(ctx context.Context, i int) (assay.Score, error) {
			if bad != nil {
				return assay.Score{Error: bad.Error()}, nil
			}
			if share := *distinct[i].Value; share < leastDistinct {
				return reward.Wrong(fmt.Sprintf("repeats %.0f%% of its 4-grams", 100*(1-share))), nil
			}
			return s.score(ctx, env, j, point, parseRubric(g.Rollouts[i].Text))
		})
	})
}

func (s *Settings) score(ctx context.Context, env reward.Env, j judge.Juror, p *Point, r Rubric) (assay.Score, error) {
	evidence := assay.Evidence{"criteria": len(r), "format": r.Format()}
	if len(r) < 2 || len(r) > maxCriteria {
		evidence["reason"] = fmt.Sprintf(`needs 2 to %d lines like "1. [0.4] condition" to be judged`, maxCriteria)
		return reward.Value(formatWeight*r.Format(), evidence), nil
	}
	var places []float64
	var b ballot
	var err error
	if s.Mode == "ranking" {
		// Every rubric for a point meets the same shuffle, so that position cannot tell them apart.
		rng := env.Rand(&assay.Group{ID: p.Question + p.History}, fmt.Sprint("actions ", j.Model.Label(), j.Vote))
		places, b, err = place(ctx, j, p.prompt(applying).Data("rubric", r.String()), p.Actions, rng, atomicField(r))
	} else {
		places, b, err = placeByCriteria(ctx, j, p, r)
	}
	if err != nil {
		return assay.Score{}, err
	}
	rho := Spearman(places, p.Borda)
	ours, panel := ranksOf(places), ranksOf(p.Borda)
	actions := make([]any, len(p.Actions))
	for i, action := range p.Actions {
		actions[i] = map[string]any{"action": reward.Excerpt(action), "rank": ours[i], "panel_rank": panel[i]}
	}
	evidence["rho"], evidence["atomic"], evidence["actions"] = rho, b.atomicShare(), actions
	evidence["reason"] = fmt.Sprintf("its order of the actions has a correlation of %.2f with the panel's", rho)
	return reward.Value(Reward(rho, b.atomicShare(), r.Format()), evidence), nil
}

// placeByCriteria shows the judge one action at a time, so that it has none to prefer.
func placeByCriteria(ctx context.Context, j judge.Juror, p *Point, r Rubric) (places []float64, b ballot, _ error) {
	n := len(p.Actions)
	scores, err := judge.Every(ctx, n+1, func(ctx context.Context, i int) (score float64, err error) {
		if i == n {
			b, err = judge.Ask[ballot](ctx, j, judge.NewPrompt(weighing).Data("criteria", r.statements()), llm.Object(atomicField(r)), nil)
			return 0, err
		}
		met, _, err := check(ctx, j, p.State, r, p.Actions[i])
		if err != nil {
			return 0, err
		}
		return r.Score(met), nil
	})
	if err != nil {
		return nil, b, err
	}
	return Places(scores[:n]), b, nil
}
