// Package agent is the one tool loop: a model calls tools, and sees their
// results, until it gives its answer or a budget runs out.
//
// Each turn is an ordinary cached call, and nothing here depends on the clock
// or on a server's ids and counts. So a loop that is run again repeats no
// answered call, and goes on from where it stopped.
package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

// A Budget bounds one loop.
type Budget struct {
	// Turns counts model calls. When they or the tokens are spent, the model
	// gets one more, in which it can call only a final tool.
	Turns int
	// Tokens, if above 0, bounds prompts and replies over all turns, as estimated from their size.
	Tokens int
	// Output, if above 0, is the most characters of a tool's result that the model sees.
	Output int
}

// A Loop is one episode's model, tools and budget. At least one tool should be final.
type Loop struct {
	Model *llm.Model
	Tools []Tool
	Budget
	// Plain, if not nil, is given a reply that calls no tool, and ends the loop
	// by returning nil. An error from [Refuse] reminds the model instead. From
	// then on it writes its calls, in case the server drops tools unseen.
	Plain func(text string) error
	// Choose, if not nil, decides each turn within the budget. It drafts as many
	// replies as it likes and returns the one to act on, which alone enters the history.
	Choose func(context.Context, *Turn) (*llm.Reply, error)
}

// An Ending says why a loop ended.
type Ending string

// The endings.
const (
	Answered   Ending = "answered"
	Forced     Ending = "answered when the budget was spent"
	Unanswered Ending = "no answer"
)

// A Trace is all that happened in a loop.
type Trace struct {
	// Messages follow the opening ones, and are as the model first saw them.
	Messages []assay.Message
	Calls    []Call
	Turns    int
	Tokens   int // estimated
	Ending   Ending
}

// A Call is one use of a tool.
type Call struct {
	Turn      int    `json:"turn"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	// Result is what the model was shown. Failed means that it is a refusal.
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

const (
	reminder = "Go on by calling one of your tools."
	lastTurn = "You have no more turns. Give your final answer now, from what you have."
	// callsPerTurn bounds the work that one reply can ask for.
	callsPerTurn = 16
)

// Run starts from a request that holds the opening messages and how to sample.
// It returns the trace so far even with an error, which is an [*llm.Failure]
// unless the run must end.
func (l *Loop) Run(ctx context.Context, opening llm.Request) (*Trace, error) {
	e := &episode{Loop: l, request: opening, runs: map[string]int{}, trace: Trace{Ending: Unanswered}}
	e.request.Schema, e.request.Messages = nil, slices.Clone(opening.Messages)
	for e.trace.Turns < l.Turns && (l.Tokens == 0 || e.trace.Tokens < l.Tokens) {
		if done, err := e.turn(ctx); done || err != nil {
			return e.end(Answered, err)
		}
	}
	if e.closing = true; len(e.offered()) == 0 {
		return &e.trace, nil
	}
	e.add(assay.Message{Role: "user", Content: lastTurn})
	if done, err := e.turn(ctx); done || err != nil {
		return e.end(Forced, err)
	}
	return &e.trace, nil
}

// An episode is the state of one run of a loop.
type episode struct {
	*Loop
	request llm.Request
	trace   Trace
	runs    map[string]int // by tool
	closing bool           // the last turn
}

func (e *episode) end(how Ending, err error) (*Trace, error) {
	if err == nil {
		e.trace.Ending = how
	}
	return &e.trace, err
}

func (e *episode) add(m assay.Message) {
	e.trace.Messages = append(e.trace.Messages, m)
	e.request.Messages = append(e.request.Messages, llm.MessageOf(m))
}

func (e *episode) offers(t Tool) bool {
	return (t.Final || !e.closing) && (t.Limit == 0 || e.runs[t.Name] < t.Limit) && (t.Offered == nil || t.Offered())
}

func (e *episode) offered() (tools []llm.Tool) {
	for _, t := range e.Tools {
		if e.offers(t) {
			tools = append(tools, t.Tool)
		}
	}
	return tools
}

func (e *episode) isFinal(call assay.ToolCall) bool {
	return slices.ContainsFunc(e.Tools, func(t Tool) bool { return t.Name == call.Name && t.Final })
}

// turn asks the model once, and acts on its reply.
func (e *episode) turn(ctx context.Context) (done bool, err error) {
	e.request.Tools, e.request.Written = e.offered(), e.request.Written || e.closing
	reply, err := e.next(ctx)
	if err != nil {
		return false, err
	}
	e.request.Written = e.request.Written || reply.Written
	calls := slices.Clone(reply.ToolCalls[:min(len(reply.ToolCalls), callsPerTurn)])
	if i := slices.IndexFunc(calls, e.isFinal); i >= 0 {
		calls = calls[i : i+1] // the answer cannot have drawn on the others
	}
	for i := range calls {
		// Nine letters and digits is the one form that every chat template takes.
		calls[i].ID = fmt.Sprintf("call%05d", len(e.trace.Calls)+i)
	}
	e.add(assay.Message{Role: "assistant", Content: reply.Text, Reasoning: reply.Reasoning, ToolCalls: calls})
	e.trace.Turns++
	e.trace.Tokens += tokens(e.request.Messages)
	if len(calls) == 0 {
		return e.plain(reply.Text)
	}
	for _, call := range calls {
		if done, err := e.use(ctx, call); done || err != nil {
			return done, err
		}
	}
	return false, nil
}

func (e *episode) next(ctx context.Context) (*llm.Reply, error) {
	if e.Choose == nil || e.closing {
		return ask(ctx, e.Model, e.request)
	}
	return e.Choose(ctx, &Turn{Number: e.trace.Turns, episode: e})
}

func (e *episode) plain(text string) (done bool, err error) {
	nudge := reminder
	if e.Plain != nil {
		if err = e.Plain(text); !isRefusal(err) {
			return err == nil, err
		}
		nudge = err.Error()
	}
	e.request.Written = true
	e.add(assay.Message{Role: "user", Content: nudge})
	return false, nil
}

// use runs one call, and tells the model what came of it.
func (e *episode) use(ctx context.Context, call assay.ToolCall) (done bool, err error) {
	var result string
	switch i := slices.IndexFunc(e.Tools, func(t Tool) bool { return t.Name == call.Name }); {
	case i >= 0 && e.offers(e.Tools[i]):
		e.runs[call.Name]++
		result, err = e.Tools[i].call(ctx, e.Model, call.Arguments)
	case i >= 0 && e.Tools[i].Limit > 0 && e.runs[call.Name] >= e.Tools[i].Limit:
		err = Refuse("%s may be called %s, and has been", call.Name, prose.Count(e.Tools[i].Limit, "time"))
	default:
		var names []string
		for _, t := range e.offered() {
			names = append(names, t.Name)
		}
		err = Refuse("no such tool is on offer now; use one of %s", strings.Join(names, ", "))
	}
	if isRefusal(err) {
		result = "Error: " + err.Error()
	} else if err != nil {
		return false, err
	}
	if e.Output > 0 {
		result = prose.Abridge(result, e.Output)
	}
	result = judge.Defuse(result)
	e.trace.Calls = append(e.trace.Calls, Call{Turn: e.trace.Turns, Tool: call.Name, Arguments: call.Arguments, Result: result, Failed: err != nil})
	if err == nil && e.isFinal(call) {
		return true, nil
	}
	e.add(assay.Message{Role: "tool", Content: result, ToolCallID: call.ID})
	return false, nil
}
