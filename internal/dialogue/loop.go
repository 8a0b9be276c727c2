package dialogue

import (
	"context"
	_ "embed" // for the prompt
	"errors"
	"sort"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// The Python trainer writes the same prompts, and a test there compares the two.
//
//go:embed policy.txt
var policyInstructions string

const (
	// DefaultMemory is the size of the memory, in tokens.
	DefaultMemory = 1500
	// The characters shown of a query or a response, and of feedback.
	maxShown, maxFeedback = 4000, 200

	cutMark  = " [cut]"
	goesOn   = "More turns follow. Write the <memory>."
	lastTurn = "This is the last turn. Write the <memory>, then the <prediction>."
)

// A Policy answers one prompt, which has no past. An [*llm.Failure] loses the
// rollout, and any other error ends the run.
type Policy func(ctx context.Context, instructions, prompt string) (*llm.Reply, error)

// Sampling returns a model as a policy. The request holds all but the messages.
func Sampling(model *llm.Model, request llm.Request) Policy {
	request.Unedited = true
	return func(ctx context.Context, instructions, prompt string) (*llm.Reply, error) {
		request := request
		request.Messages = []llm.Message{{Role: "system", Text: []string{instructions}}, {Role: "user", Text: []string{prompt}}}
		return llm.Ask(ctx, model, request, func(reply *llm.Reply) (*llm.Reply, error) { return reply, nil })
	}
}

// A Loop says what a policy is shown of a dialogue.
type Loop struct {
	// Memory limits the memory to this many tokens, and three times as many characters.
	Memory int
	// Window, if positive, has one call see that many last turns, and no memory.
	// With [MaxTurns] it sees the full history.
	Window int
}

// Calls returns how many times a rollout asks the policy.
func (l Loop) Calls(d *Dialogue) int {
	if l.Window > 0 {
		return 1
	}
	return len(d.Turns)
}

// Roll returns one rollout. Its messages are three for each call: system, user
// and assistant. Its fields are turns, which counts the calls, and the final
// memory and predictions. If a call fails it has no text, only the field error.
func (l Loop) Roll(ctx context.Context, policy Policy, d *Dialogue) (assay.Rollout, error) {
	var r assay.Rollout
	var memory, prediction string
	instructions, calls := strings.TrimSpace(policyInstructions), l.Calls(d)
	for i := range calls {
		shown := d.Turns[i : i+1]
		if l.Window > 0 {
			shown = d.Turns[max(len(d.Turns)-l.Window, 0):]
		}
		prompt := render(memory, shown, i == calls-1)
		reply, err := policy(ctx, instructions, prompt)
		if failure, ok := errors.AsType[*llm.Failure](err); ok {
			return reward.Failed(failure.Score().Error), nil
		} else if err != nil {
			return assay.Rollout{}, err
		}
		r.Messages = append(r.Messages,
			assay.Message{Role: "system", Content: instructions},
			assay.Message{Role: "user", Content: prompt},
			assay.Message{Role: "assistant", Content: reply.Text, Reasoning: reply.Reasoning})
		if r.FinishReason = "stop"; reply.CutOff {
			r.FinishReason = "length"
		}
		o := read(reply.Text)
		if prediction = o.prediction; o.memory != "" {
			memory = bound(o.memory, l.Memory)
		}
	}
	r.Fields = map[string]any{"turns": calls, "memory": memory, "predictions": lines(prediction)}
	return r, nil
}

func render(memory string, turns []Turn, last bool) string {
	var b strings.Builder
	fence := func(name, text string) {
		if text != "" {
			b.WriteString(judge.Fence(name, text) + "\n\n")
		}
	}
	fence("memory", memory)
	for _, t := range turns {
		fence("query", prose.Abridge(t.Query, maxShown))
		fence("response", prose.Abridge(t.Response, maxShown))
		fence("feedback", prose.Abridge(t.Feedback, maxFeedback))
	}
	if last {
		return b.String() + lastTurn
	}
	return b.String() + goesOn
}

// bound keeps the start of a memory, and marks a cut.
func bound(memory string, tokens int) string {
	if len(memory) <= tokens {
		return memory
	}
	all := []rune(memory)
	fit := sort.Search(min(len(all), 3*tokens), func(n int) bool { return reward.EstimateTokens(string(all[:n+1])) > tokens })
	if fit == len(all) {
		return memory
	}
	return string(all[:fit]) + cutMark
}
