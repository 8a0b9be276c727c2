package pointwise

import (
	"context"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

// A BuiltGrade is a [Grade] with its jurors, for a command that wants more of it than a score.
type BuiltGrade struct {
	*Grade
	Jurors []judge.Juror
	prompt judge.Prompt
}

func (g *BuiltGrade) shown(group *assay.Group, response string) judge.Prompt {
	return g.prompt.Question(group).Data("response", response)
}

// Request returns what the reward sends to have a response graded.
func (g *BuiltGrade) Request(group *assay.Group, response string) llm.Request {
	return g.request(g.Jurors[0], g.shown(group, response))
}

// Probabilities returns each label's, as the mean of the jurors', and the first
// juror's explanation of the likeliest if the settings ask for one. An error is as from [llm.Ask].
func (g *BuiltGrade) Probabilities(ctx context.Context, group *assay.Group, response string) (p []float64, explanation string, err error) {
	shown, mean := g.shown(group, response), judge.Belief{P: make([]float64, len(g.Labels))}
	for _, j := range g.Jurors {
		b, err := llm.Ask(ctx, j.Model, g.request(j, shown), g.labels().Read)
		if err != nil {
			return nil, "", err
		}
		if b.Coarse {
			return nil, "", &llm.Failure{Cause: "no probabilities", Detail: "the server gave only a label; use one that reports logprobs"}
		}
		for k, share := range b.P {
			mean.P[k] += share / float64(len(g.Jurors))
		}
	}
	if g.Explain {
		evidence := assay.Evidence{}
		err = g.explain(ctx, g.Jurors[0], shown, g.Labels[mean.Likeliest()], evidence)
		if problem, failed := evidence["explanation_error"].(string); failed {
			return nil, "", &llm.Failure{Cause: "no explanation", Detail: problem}
		}
		explanation, _ = evidence["explanation"].(string)
	}
	return mean.P, explanation, err
}
