// Package llm is the one client for model servers that speak OpenAI's
// protocol: vLLM, SGLang, llama.cpp, Ollama and OpenAI itself.
//
// Caching, retries, failover, limits and accounting live here, once, around
// the model. A caller states a [Request] and what makes a reply usable, and
// gets one of three things: that reply; a [*Failure], which concerns this
// input alone and becomes a missing score; or another error, which ends the run.
package llm

import (
	"context"
	"fmt"

	"github.com/assay/assay"
)

// A Request asks for one chat completion.
type Request struct {
	Messages []Message
	// Schema constrains the reply where the server can. It is only a hint.
	Schema *Schema
	Tools  []Tool
	// Written has the model write its call to one of Tools as constrained text,
	// as it does anyway on a server without tool calls. The reply is the same.
	Written bool
	// MaxTokens limits the reply. It is raised if a reply is cut off.
	MaxTokens   int
	Temperature float64
	// FirstToken asks for one token and its likeliest alternatives, with thinking off.
	FirstToken bool
	// Unedited takes a reply that is cut off, or still thinking, as it is. It is for
	// sampling a policy, whose prompt and limit must not change until it does better.
	Unedited bool
	// Sample tells apart requests that are meant to get independent replies.
	Sample int
}

// A Message is one turn of a request.
type Message struct {
	Role string
	// Text is the content in pieces, joined only as it is sent, so that
	// waiting calls share the memory of their prompts.
	Text       []string
	Images     []string // URLs or data URIs; they come before the text
	ToolCalls  []assay.ToolCall
	ToolCallID string
}

// A Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	Parameters        *Schema
}

// A Reply is a completion that ran to its end. Its JSON is what the cache holds.
type Reply struct {
	// Text is the content, without any thinking.
	Text      string           `json:"text"`
	Reasoning string           `json:"reasoning,omitempty"`
	ToolCalls []assay.ToolCall `json:"tool_calls,omitempty"`
	// Written reports that the model rambled until it was asked to write its
	// call, so later turns should set [Request.Written].
	Written bool `json:"written,omitempty"`
	// CutOff reports that an [Request.Unedited] reply met the limit.
	CutOff bool `json:"cut_off,omitempty"`
	// Alternatives are the likeliest first tokens, if the request asked for
	// them and the server gave them. They may predate a grammar's constraint.
	Alternatives []Alternative `json:"alternatives,omitempty"`
}

// An Alternative is a token with its natural log-probability.
type Alternative struct {
	Token   string  `json:"token"`
	Logprob float64 `json:"logprob"`
}

// A Failure is a call that got no usable reply, for a reason of its own.
type Failure struct {
	// Cause is a few fixed words to count by, and Detail says what happened.
	Cause, Detail string
	// Reply is the start of the last unusable reply, if there was one.
	Reply string
}

func (f *Failure) Error() string { return f.Cause + ": " + f.Detail }

// Score returns the missing score of a rollout whose call failed.
func (f *Failure) Score() assay.Score {
	score := assay.Missing(f.Cause, f.Detail)
	if f.Reply != "" {
		score.Evidence = assay.Evidence{"reply": f.Reply}
	}
	return score
}

// CauseTooLong is the cause of a failure whose prompt does not fit the model's context.
const CauseTooLong = "prompt too long"

// The other causes.
const (
	causeUnusable = "unusable reply"
	causeCutOff   = "reply cut off"
	causeRefused  = "model refused"
	causeRejected = "request rejected"
	causeServer   = "server error"
	causeOverload = "server overloaded"
	causeTimeout  = "timeout"
)

// A Cache keeps validated replies by the hash of their request.
type Cache interface {
	Get(ctx context.Context, key [32]byte) (reply []byte, found bool, err error)
	// Put returns once the reply would survive the process.
	Put(ctx context.Context, key [32]byte, reply []byte) error
}

// A Scope says on whose behalf calls are made.
type Scope struct {
	// Run and Step enter the cache key of a model with `cache: step`.
	Run  string
	Step *int64
	// Rates, if not nil, is what max_failure_rate applies to, in place of all the model's calls.
	Rates *Rates
	// Used, if not nil, is told of each addition to a model's usage.
	Used func(model string, u Usage)

	policy bool
}

type scopeKey struct{}

// WithScope returns a context whose calls belong to the scope.
func WithScope(ctx context.Context, s Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, s)
}

// AsPolicy returns a context for calls to a model that may be the one in
// training. Within a step, they default to `cache: step`.
func AsPolicy(ctx context.Context) context.Context {
	s := scopeOf(ctx)
	s.policy = s.Step != nil
	return WithScope(ctx, s)
}

func scopeOf(ctx context.Context) Scope {
	s, _ := ctx.Value(scopeKey{}).(Scope)
	return s
}

func (s Scope) String() string {
	if s.Step == nil {
		return fmt.Sprintf("%q", s.Run)
	}
	return fmt.Sprintf("%q %d", s.Run, *s.Step)
}
