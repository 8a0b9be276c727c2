package custom

import (
	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
)

// isConversation reports whether the row gave its prompt as messages.
func isConversation(g *assay.Group) bool {
	switch g.Fields["prompt"].(type) {
	case []any, map[string]any:
		return true
	}
	return len(g.Prompt) > 1 || len(g.Prompt) == 1 && g.Prompt[0].Role != "user"
}

// turns returns a rollout as messages. A plain reply keeps its thinking in its
// content, where a format reward looks for it.
func turns(r *assay.Rollout) []any {
	if len(r.Messages) > 1 || len(r.Messages) == 1 && len(r.Messages[0].ToolCalls) > 0 {
		return messages(reward.Turns(r))
	}
	return messages([]assay.Message{{Role: "assistant", Content: r.Text}})
}

// messages returns a conversation as chat templates take it, which is OpenAI's
// form but for the arguments of a call being an object.
func messages(conversation []assay.Message) []any {
	records := make([]any, len(conversation))
	for i, m := range conversation {
		record := map[string]any{"role": m.Role, "content": content(m)}
		if m.Reasoning != "" {
			record["reasoning_content"] = m.Reasoning
		}
		if m.ToolCallID != "" {
			record["tool_call_id"] = m.ToolCallID
		}
		if len(m.ToolCalls) > 0 {
			record["tool_calls"] = toolCalls(m.ToolCalls)
		}
		records[i] = record
	}
	return records
}

func content(m assay.Message) any {
	if len(m.Images) == 0 {
		return m.Content
	}
	var parts []any
	for _, url := range m.Images {
		parts = append(parts, map[string]any{"type": "image_url", "image_url": map[string]any{"url": url}})
	}
	return append(parts, map[string]any{"type": "text", "text": m.Content})
}

func toolCalls(calls []assay.ToolCall) []any {
	records := make([]any, len(calls))
	for i, c := range calls {
		arguments, err := jsonx.Parse(c.Arguments)
		if err != nil {
			arguments = c.Arguments
		}
		records[i] = map[string]any{"id": c.ID, "type": "function", "function": map[string]any{"name": c.Name, "arguments": arguments}}
	}
	return records
}
