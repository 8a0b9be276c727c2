package synth

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
)

// An Example is a trajectory as a row of a conversational data set. What the
// environment wrote is never in an assistant's turn, so a loss on those turns masks it.
type Example struct {
	ID       string `json:"id"`
	Messages []turn `json:"messages"`
	Tools    any    `json:"tools,omitempty"`
	// Tokens is the length of the whole conversation, estimated unless the rollout gives more.
	Tokens int `json:"tokens"`
}

type turn struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	Reasoning  string     `json:"reasoning_content,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

// A toolCall has its arguments as an object, which is what chat templates expect.
type toolCall struct {
	ID       string `json:"id,omitempty"`
	Type     string `json:"type"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// Export returns a correct rollout as an example, or else why it is not one to imitate.
func Export(g *assay.Group, r *assay.Rollout) (_ *Example, flaw string) {
	record := seek.Read(&assay.Rollout{Messages: r.Messages})
	switch {
	case reward.IsCutOff(r):
		return nil, "cut off"
	case len(g.Prompt) == 0:
		return nil, "no prompt"
	case len(r.Messages) < 2 && seek.Read(r).Claimed > 0:
		return nil, "one flat text, whose tool output cannot be masked"
	case !record.Observed():
		return nil, "no search"
	case malformed(r, record) != "":
		return nil, "malformed"
	}
	e := &Example{ID: g.ID}
	if tools, ok := g.Field("tools"); ok {
		e.Tools = reward.Structured(tools)
	}
	for _, m := range slices.Concat(g.Prompt, r.Messages) {
		if len(m.Images) > 0 {
			return nil, "has images"
		}
		if m.Role == "tool" && strings.HasPrefix(m.Content, "Error: ") {
			return nil, "a call was refused"
		}
		t := turn{Role: m.Role, Content: m.Content, Reasoning: m.Reasoning, ToolCallID: m.ToolCallID}
		e.Tokens += reward.EstimateTokens(m.Reasoning + m.Content)
		for _, call := range m.ToolCalls {
			arguments, _ := jsonx.Parse(call.Arguments)
			c := toolCall{ID: call.ID, Type: "function"}
			c.Function.Name, c.Function.Arguments = call.Name, jsonx.Append(nil, arguments)
			if _, ok := arguments.(map[string]any); !ok || !json.Valid(c.Function.Arguments) {
				return nil, "malformed"
			}
			t.ToolCalls = append(t.ToolCalls, c)
			e.Tokens += reward.EstimateTokens(call.Name + call.Arguments)
		}
		e.Messages = append(e.Messages, t)
	}
	if r.Tokens != nil {
		e.Tokens = max(e.Tokens, *r.Tokens)
	}
	return e, ""
}
