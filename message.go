package assay

import (
	"cmp"
	"encoding/json"
	"errors"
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
	return object["role"] != nil || object["content"] != nil || object["tool_calls"] != nil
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
	m.Role = strings.ToLower(cmp.Or(stringAt(object, "role"), role))
	m.Reasoning = cmp.Or(stringAt(object, "reasoning_content"), stringAt(object, "reasoning"), stringAt(object, "thinking"))
	m.ToolCallID = stringAt(object, "tool_call_id")
	if m.Content, m.Images, err = parseContent(object["content"]); err != nil {
		return m, within(".content", err)
	}
	if m.ToolCalls, err = parseToolCalls(object["tool_calls"]); err != nil {
		return m, within(".tool_calls", err)
	}
	return m, nil
}

// parseContent reads text, or a list of parts, whose texts it joins.
func parseContent(v any) (content string, images []string, err error) {
	parts, ok := v.([]any)
	if !ok {
		content, err = parseText(v)
		return content, nil, err
	}
	var texts []string
	for i, part := range parts {
		if object, ok := part.(map[string]any); ok {
			image, _ := object["image_url"].(map[string]any)
			if url := cmp.Or(stringAt(image, "url"), stringAt(object, "image_url")); url != "" {
				images = append(images, url)
			}
			part = object["text"]
		}
		text, err := parseText(part)
		if err != nil {
			return "", nil, at(i, err)
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n"), images, nil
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
		id := stringAt(object, "id")
		if function, ok := object["function"].(map[string]any); ok {
			object = function
		}
		// OpenAI sends the arguments as JSON text, chat templates as an object.
		arguments, isText := object["arguments"].(string)
		if !isText && object["arguments"] != nil {
			encoded, err := json.Marshal(object["arguments"])
			if err != nil {
				return nil, at(i, within(".arguments", err))
			}
			arguments = string(encoded)
		}
		calls = append(calls, ToolCall{ID: id, Name: stringAt(object, "name"), Arguments: arguments})
	}
	return calls, nil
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
