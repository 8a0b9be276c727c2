package pointwise

import (
	"context"
	_ "embed" // for the prompt

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
)

// Reference scores 1 when a judge finds that the answer agrees with the
// reference, and otherwise 0. A partial answer and a hedge get 0, as they do
// from the rules that this is the fallback of.
type Reference struct {
	judge.Panel
	PromptFile string `key:"prompt_file" help:"A file of instructions to use in place of ours."`
}

//go:embed reference.txt
var referencePrompt string

type agreement struct{ Answer, Reason, Verdict string }

var agreementSchema = llm.Object(
	llm.Field("answer", llm.Text("the response's final answer")),
	llm.Field("reason", llm.Text("one sentence")),
	llm.Field("verdict", llm.Enum("agrees", "incomplete", "hedges", "differs")),
)

// New implements [reward.Settings].
func (s *Reference) New(env reward.Env) (assay.Scorer, error) {
	prompt, err := instructions(env, s.PromptFile, referencePrompt)
	if err != nil {
		return nil, err
	}
	return s.Scorer(env, method(func(g *assay.Group) (assessor, error) {
		reference, err := referenceText(g.Reference)
		if err != nil {
			return nil, err
		}
		return agreesWith(prompt.Question(g).Data("reference", reference)), nil
	}).score)
}

// Agrees has a juror compare one answer with a reference, as [Reference] does.
// Pass its error to [judge.Missing].
func Agrees(ctx context.Context, j judge.Juror, question string, reference any, answer string) (assay.Score, error) {
	text, err := referenceText(reference)
	if err != nil {
		return assay.Score{Error: err.Error()}, nil
	}
	return agreesWith(judge.NewPrompt(referencePrompt).Data("question", question).Data("reference", text))(ctx, j, &assay.Rollout{Text: answer})
}

func agreesWith(p judge.Prompt) assessor {
	return func(ctx context.Context, j judge.Juror, r *assay.Rollout) (assay.Score, error) {
		response := judge.Response(r)
		if response == "" {
			return reward.Wrong(noReply), nil
		}
		a, err := judge.Ask[agreement](ctx, j, p.Data("response", response), agreementSchema, nil)
		if err != nil {
			return assay.Score{}, err
		}
		return reward.Verdict(a.Verdict == "agrees", assay.Evidence{"extracted": reward.Excerpt(a.Answer), "reason": a.Reason, "verdict": a.Verdict}), nil
	}
}

// referenceText returns a scalar as it was written, and a list or object as JSON.
func referenceText(reference any) (string, error) {
	if reward.Absent(reference) {
		return "", reward.NoReference()
	}
	if text, ok := reward.Text(reference); ok {
		return text, nil
	}
	text := string(jsonx.Append(nil, reference))
	if text == "[]" || text == "{}" || text == "null" {
		return "", reward.BadReference("it is empty")
	}
	return text, nil
}
