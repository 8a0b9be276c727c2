// Package export makes training data in the conversational formats that TRL
// loads as they are. docs/export.md is its manual.
//
// The rows of every export are here. [Imitation] and [Preference] choose among
// the rollouts of a scored group.
package export

import (
	"encoding/json"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/llm"
)

// An SFT is a row for SFTTrainer, which puts the loss on the completion alone.
type SFT struct {
	ID         string `json:"id"`
	Prompt     []Turn `json:"prompt"`
	Completion []Turn `json:"completion"`
	Tools      any    `json:"tools,omitempty"`
}

// A Pair is a row for DPOTrainer and RewardTrainer.
type Pair struct {
	ID       string `json:"id"`
	Prompt   []Turn `json:"prompt"`
	Chosen   []Turn `json:"chosen"`
	Rejected []Turn `json:"rejected"`
	Tools    any    `json:"tools,omitempty"`
}

// A Task is a row for GRPOTrainer, which hands the reference to the reward.
type Task struct {
	ID        string `json:"id"`
	Prompt    []Turn `json:"prompt"`
	Reference any    `json:"reference"`
}

// A Turn is a message as chat templates expect it.
type Turn struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	Reasoning  string     `json:"reasoning_content,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

// A toolCall has its arguments as an object, where OpenAI's has text.
type toolCall struct {
	ID       string `json:"id,omitempty"`
	Type     string `json:"type"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// The flaws that keep a conversation from being written.
const (
	HasImages     = "has images"
	MalformedCall = "malformed tool call"
)

// Turns returns a conversation as a row holds it, or else why no row can.
func Turns(messages []assay.Message) (turns []Turn, flaw string) {
	for _, m := range messages {
		if len(m.Images) > 0 {
			return nil, HasImages
		}
		t := Turn{Role: m.Role, Content: m.Content, Reasoning: m.Reasoning, ToolCallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			arguments, _ := jsonx.Parse(call.Arguments)
			c := toolCall{ID: call.ID, Type: "function"}
			c.Function.Name, c.Function.Arguments = call.Name, jsonx.Append(nil, arguments)
			if _, ok := arguments.(map[string]any); !ok || !json.Valid(c.Function.Arguments) {
				return nil, MalformedCall
			}
			t.ToolCalls = append(t.ToolCalls, c)
		}
		turns = append(turns, t)
	}
	return turns, ""
}

// Asked is like [Turns] for what a model is sent, so that a student is trained
// on the very prompt that it will be served with.
func Asked(request llm.Request) (turns []Turn, flaw string) {
	return Turns(llm.Conversation(request.Messages))
}

// Said returns a completion of one assistant turn.
func Said(text string) []Turn { return []Turn{{Role: "assistant", Content: text}} }
