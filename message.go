package assay

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// parseMessages reads a conversation: a list of messages, one message, or
// plain text, which becomes a message in the given role.
func parseMessages(v any, role string) ([]Message, error) {
	if v == nil {
		return nil, nil
	}
	list, ok := v.([]any)
	if !ok {
		m, err := parseMessage(v, role)
		return []Message{m}, err
	}
	messages := make([]Message, len(list))
	for i, item := range list {
		var err error
		if messages[i], err = parseMessage(item, role); err != nil {
			return nil, at(i, err)
		}
	}
	return messages, nil
}

func isMessage(object map[string]any) bool {
	return firstOf(object, "role", "content", "tool_calls") != nil || object["from"] != nil && object["value"] != nil
}

func hasAssistant(messages []Message) bool {
	return slices.ContainsFunc(messages, func(m Message) bool { return m.Role == "assistant" })
}

// standardRole returns OpenAI's name for a role.
func standardRole(role string) string {
	switch role = strings.ToLower(role); role {
	case "model", "gpt", "ai", "bot":
		return "assistant"
	case "human":
		return "user"
	}
	return role
}

func parseMessage(v any, role string) (m Message, err error) {
	object, ok := v.(map[string]any)
	if !ok {
		m.Role = role
		m.Content, err = parseText(v)
		return m, err
	}
	if !isMessage(object) {
		return m, errors.New(`found an object with ` + columns(object) + `, want a message with "role" and "content"`)
	}
	m.Role = standardRole(cmp.Or(stringAt(object, "role"), stringAt(object, "from"), role))
	m.Reasoning = cmp.Or(stringAt(object, "reasoning_content"), stringAt(object, "reasoning"), stringAt(object, "thinking"))
	m.ToolCallID = stringAt(object, "tool_call_id")
	if err := m.parseContent(firstOf(object, "content", "value", "parts")); err != nil {
		return m, within(".content", err)
	}
	calls, err := parseToolCalls(firstOf(object, "tool_calls"))
	if err != nil {
		return m, within(".tool_calls", err)
	}
	// LangChain repeats the content's calls in tool_calls.
	if calls != nil {
		m.ToolCalls = calls
	}
	return m, nil
}

// parseContent reads text, or a list of parts: texts, which it joins, images
// and Anthropic's calls.
func (m *Message) parseContent(v any) (err error) {
	parts, ok := v.([]any)
	if !ok {
		m.Content, err = parseText(v)
		return err
	}
	var texts []string
	for i, part := range parts {
		if object, ok := part.(map[string]any); ok {
			image, _ := object["image_url"].(map[string]any)
			if url := cmp.Or(stringAt(image, "url"), stringAt(object, "image_url")); url != "" {
				m.Images = append(m.Images, url)
			}
			if object["type"] == "tool_use" {
				call, err := parseToolCall(object)
				if err != nil {
					return at(i, err)
				}
				m.ToolCalls = append(m.ToolCalls, call)
			}
			part = object["text"]
		}
		text, err := parseText(part)
		if err != nil {
			return at(i, err)
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	m.Content = strings.Join(texts, "\n")
	return nil
}

func parseToolCalls(v any) ([]ToolCall, error) {
	list, ok := v.([]any)
	if !ok && v != nil {
		return nil, unexpected(v, "a list")
	}
	var calls []ToolCall
	for i, item := range list {
		object, ok := item.(map[string]any)
		if !ok {
			return nil, at(i, unexpected(item, `an object such as {"function": {"name": …, "arguments": …}}`))
		}
		call, err := parseToolCall(object)
		if err != nil {
			return nil, at(i, err)
		}
		calls = append(calls, call)
	}
	return calls, nil
}

func parseToolCall(object map[string]any) (ToolCall, error) {
	id := stringAt(object, "id")
	if function, ok := object["function"].(map[string]any); ok {
		object = function
	}
	// OpenAI sends the arguments as JSON text, the others as an object.
	written := firstOf(object, "parameters", "arguments", "args", "input")
	arguments, isText := written.(string)
	if !isText && written != nil {
		encoded, err := json.Marshal(written)
		if err != nil {
			return ToolCall{}, within(".arguments", err)
		}
		arguments = string(encoded)
	}
	return ToolCall{ID: id, Name: stringAt(object, "name"), Arguments: arguments}, nil
}

func stringAt(object map[string]any, key string) string {
	s, _ := object[key].(string)
	return s
}

func messageRecords(messages []Message) []any {
	records := make([]any, len(messages))
	for i, m := range messages {
		calls := make([]any, len(m.ToolCalls))
		for j, c := range m.ToolCalls {
			calls[j] = map[string]any{
				"id":       c.ID,
				"type":     "function",
				"function": map[string]any{"name": c.Name, "arguments": c.Arguments},
			}
		}
		record := map[string]any{"role": m.Role, "content": m.Content}
		parts := []any{map[string]any{"type": "text", "text": m.Content}}
		for _, url := range m.Images {
			parts = append(parts, map[string]any{"type": "image_url", "image_url": map[string]any{"url": url}})
		}
		if len(m.Images) > 0 {
			record["content"] = parts
		}
		set(record, "tool_call_id", m.ToolCallID, m.ToolCallID != "")
		set(record, "reasoning_content", m.Reasoning, m.Reasoning != "")
		set(record, "tool_calls", calls, len(calls) > 0)
		records[i] = record
	}
	return records
}
