package claims

import (
	"context"
	_ "embed" // for the prompt
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

//go:embed check.txt
var checkText string

// A finding is the checker's answer to one question.
type finding struct{ Evidence, Answer string }

// A sample is one reply of the checker, or its failure.
type sample struct {
	// Answers has one for each claim, in order.
	Answers []finding

	prompt  []llm.Message
	reply   *llm.Reply
	failure *llm.Failure
}

// checkingPrompt returns the part of the checker's prompt that a group shares, which leads it.
func checkingPrompt(documents []string) judge.Prompt {
	p := judge.NewPrompt(checkText)
	for i, d := range documents {
		p = p.Data(fmt.Sprint("document ", i+1), d)
	}
	return p
}

// check has the checker answer all the questions, once for each vote.
func (s *scorer) check(ctx context.Context, p judge.Prompt, claims []claim) ([]sample, error) {
	questions := make([]string, len(claims))
	for i, c := range claims {
		questions[i] = fmt.Sprintf("%d. %s", i+1, c.Question)
	}
	p = p.Data("questions", strings.Join(questions, "\n"))
	schema := llm.Object(llm.Field("answers", llm.Array(llm.Object(
		llm.Field("evidence", llm.Text("a short quotation")),
		llm.Field("answer", llm.Text("a few words, or unknown")),
	), len(claims), len(claims))))
	samples, failures, err := judge.Try(ctx, len(s.checkers), func(ctx context.Context, k int) (sample, error) {
		request := s.checkers[k].Request(p, schema)
		return llm.Ask(ctx, s.checkers[k].Model, request, func(reply *llm.Reply) (sample, error) {
			got, err := judge.Read[sample](p, schema, reply.Text)
			got.prompt, got.reply = request.Messages, reply
			return got, err
		})
	})
	for k, failure := range failures {
		samples[k].failure = failure
	}
	return samples, err
}

// trajectories returns the last sample that came in, word for word, with the answer's reward.
func trajectories(samples []sample, value float64) []assay.Trajectory {
	for _, s := range slices.Backward(samples) {
		if s.failure != nil {
			continue
		}
		messages := append(llm.Conversation(s.prompt), assay.Message{Role: "assistant", Content: s.reply.Text, Reasoning: s.reply.Reasoning})
		return []assay.Trajectory{{Role: "checker", Messages: messages, Reward: value}}
	}
	return nil
}
