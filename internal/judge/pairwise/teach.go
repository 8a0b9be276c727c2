package pairwise

import (
	"context"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
)

// A Critic makes the call of the critique style, for those who make training data of it.
type Critic struct{ rubric *rubric }

// NewCritic returns the critic of a reward whose rubric is a built-in one or a file.
func NewCritic(rubric string) (Critic, error) {
	s, err := newShelf(reward.Env{}, rubric, "")
	return Critic{s.usual}, err
}

// A Critique is a critic's whole reply. Its JSON has the form that was asked for.
type Critique struct {
	Principles string `json:"principles"`
	Critique   string `json:"critique"`
	A          string `json:"score_a"`
	B          string `json:"score_b"`
}

func (c Critic) prompt(g *assay.Group, responses [2]string) judge.Prompt {
	return matter{rubric: c.rubric, group: g, a: responses[0], b: responses[1]}.prompt(critiqueInstructions)
}

// Request is what the reward asks about two responses, in this order.
func (c Critic) Request(g *assay.Group, responses [2]string) llm.Request {
	return judge.Sole(nil).Request(c.prompt(g, responses), critiqueSchema)
}

// Ask has a juror answer that request.
func (c Critic) Ask(ctx context.Context, j judge.Juror, g *assay.Group, responses [2]string) (Critique, error) {
	return judge.Ask[Critique](ctx, j, c.prompt(g, responses), critiqueSchema, nil)
}
