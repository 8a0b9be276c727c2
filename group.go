package assay

import (
	"maps"
	"slices"
	"strings"
)

// A Group is the rollouts sampled for one prompt. Advantages compare rollouts
// within a group. Its JSON form is described in docs/input.md.
type Group struct {
	// ID names the group in results.
	ID string
	// Step is the training step, or nil. Whitening spans the groups of one step.
	Step *int64
	// Prompt is the conversation so far. Plain text is one user message.
	Prompt []Message
	// Reference is what rewards compare with: a JSON value whose shape
	// depends on the reward type, or nil.
	Reference any
	// Rollouts are the responses, in order.
	Rollouts []Rollout
	// Fields holds the row's columns, for `when` and for settings that name
	// a field. Numbers read from JSON are [encoding/json.Number].
	Fields map[string]any
}

// A Rollout is one response of the policy.
type Rollout struct {
	// Text is the response, thinking included. When it is empty, the engine
	// takes it from the last assistant message.
	Text string
	// NoText reports that the row gave neither text nor messages. A reward
	// that reads text is then missing, whereas an empty Text is a wrong answer.
	NoText bool
	// Messages is the response as a conversation, for rollouts that use tools.
	Messages []Message
	// Tokens is the length in tokens. When nil it is estimated from the text.
	Tokens *int
	// FinishReason is why generation stopped; "length" marks a cut-off rollout.
	FinishReason string
	// Rewards are values computed elsewhere. A missing one is left out.
	Rewards map[string]float64
	// Fields holds the response's own columns.
	Fields map[string]any
}

// A Message is one turn of a conversation in the OpenAI chat format.
type Message struct {
	// Role is "system", "user", "assistant" or "tool".
	Role string
	// Content is the text of the turn.
	Content string
	// Images are the URLs or data URIs of the turn's images.
	Images []string
	// Reasoning is thinking that the server split off from Content.
	Reasoning string
	// ToolCalls are the calls that an assistant turn makes.
	ToolCalls []ToolCall
	// ToolCallID is the ID of the call that a tool turn answers.
	ToolCallID string
}

// A ToolCall is a request to run a function.
type ToolCall struct {
	// ID is what the answer gives as its ToolCallID, and Name is the function's.
	ID, Name string
	// Arguments is JSON text as the model wrote it, so it may be malformed.
	Arguments string
}

// Field returns the row's column at a path, as the function [Field] does.
func (g *Group) Field(path string) (any, bool) { return Field(g.Fields, path) }

// Field is like [Group.Field] for the response's own columns.
func (r *Rollout) Field(path string) (any, bool) { return Field(r.Fields, path) }

// Field returns the value at a dotted path, such as "extra_info.split", in a
// decoded JSON object, such as a row or a structured reference. A name matches
// in any letter case when no key has it exactly.
func Field(fields map[string]any, path string) (any, bool) {
	if v, ok := lookupKey(fields, path); ok {
		return v, true
	}
	head, rest, nested := strings.Cut(path, ".")
	if !nested {
		return nil, false
	}
	v, _ := lookupKey(fields, head)
	inner, ok := v.(map[string]any)
	if !ok {
		return nil, false
	}
	return Field(inner, rest)
}

func lookupKey(fields map[string]any, key string) (any, bool) {
	if v, ok := fields[key]; ok {
		return v, true
	}
	// The first match in sorted order, so that map order decides nothing.
	match, found := "", false
	for k := range fields {
		if strings.EqualFold(k, key) && (!found || k < match) {
			match, found = k, true
		}
	}
	if !found {
		return nil, false
	}
	return fields[match], true
}

// columns lists the names in a record, for error messages.
func columns(record map[string]any) string {
	return strings.Join(slices.Sorted(maps.Keys(record)), ", ")
}
