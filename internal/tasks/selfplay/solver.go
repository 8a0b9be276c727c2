package selfplay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/tasks/reading"
)

// Solver scores 1 when a searching agent's last answer is the reference, by
// equality or else by a judge.
type Solver struct {
	Model string `key:"model" help:"The judge's name under models. Without it, the only model."`
	Exact bool   `key:"exact" help:"Ask no judge: an answer must equal the reference or an alias, once normalised."`

	name  string
	judge judge.Juror // zero if Exact
}

// A right answer with more than maxTags opening or closing tags earns only spammed.
const (
	maxTags = 10
	spammed = 0.25
)

// New implements [reward.Settings].
func (s *Solver) New(env reward.Env) (assay.Scorer, error) {
	if s.name = env.Name; s.Exact {
		return s, nil
	}
	model, err := env.Model(s.Model)
	s.judge = judge.Sole(model)
	return s, err
}

// Score implements [assay.Scorer].
func (s *Solver) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	var question string
	for _, m := range slices.Backward(g.Prompt) {
		if m.Role == "user" {
			question = m.Content
			break
		}
	}
	return scoreEach(ctx, g, func(ctx context.Context, r *assay.Rollout, answers []string) (assay.Score, error) {
		return grade(ctx, s.judge, question, answers, r)
	})
}

func grade(ctx context.Context, j judge.Juror, question string, answers []string, r *assay.Rollout) (assay.Score, error) {
	if r.NoText {
		why := reward.FailureOf(r)
		return assay.Score{Error: cmp.Or(why, "no text: the response has none")}, nil
	}
	v, err := reading.Match(ctx, j, question, seek.Read(r).Answer, answers)
	if err != nil {
		return assay.Score{}, err
	}
	evidence := assay.Evidence{"extracted": reward.Excerpt(v.Answer), "reason": v.Reason}
	if n := answerTags(r); v.Right && n > maxTags {
		evidence["reason"] = fmt.Sprintf("right, but with %d answer tags", n)
		return reward.Value(spammed, evidence), nil
	}
	return reward.Verdict(v.Right, evidence), nil
}

// answerTags counts the opening or the closing tags in the policy's turns, whichever are more.
func answerTags(r *assay.Rollout) int {
	count := func(tag string) (n int) {
		for _, m := range r.Messages {
			if m.Role == "assistant" {
				n += strings.Count(m.Content, tag)
			}
		}
		return max(n, strings.Count(r.Text, tag))
	}
	return max(count("<answer>"), count("</answer>"))
}
