package trajectory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
)

// NoImage stands for each image, which is never fetched, kept or shown.
const NoImage = "image"

// messages appends a list of messages in any vendor's shape.
func (im *importer) messages(t *Trajectory, v any) error {
	items, ok := structured(v).([]any)
	if !ok {
		return errors.New("want a list of messages")
	}
	for i, item := range items {
		if err := im.message(t, object(item)); err != nil {
			return fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	return nil
}

// message appends one message. Its tool results become turns of their own, as in OpenAI's form.
func (im *importer) message(t *Trajectory, raw map[string]any) error {
	if first(raw, "role", "from") == nil {
		return errors.New(`want an object with "role" and "content"`)
	}
	// The vocabulary reads all but the content, of which it would drop results and thinking.
	envelope := maps.Clone(raw)
	envelope["content"] = ""
	if call := object(raw["function_call"]); call != nil {
		envelope["tool_calls"] = []any{map[string]any{"id": call["name"], "function": call}}
	}
	g, err := assay.ParseGroup(map[string]any{"prompt": envelope, "responses": []any{nil}})
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "prompt."))
	}
	m := g.Prompt[0]
	switch m.Role = strings.TrimSpace(m.Role); m.Role {
	case "developer":
		m.Role = "system"
	case "function":
		m.Role, m.ToolCallID = "tool", text(raw["name"])
	}
	for i, call := range m.ToolCalls {
		m.ToolCalls[i].Arguments = arguments(call.Arguments)
	}
	if m.Role == "tool" && (raw["is_error"] == true || raw["status"] == "error") {
		t.Errors = append(t.Errors, m.ToolCallID)
	}
	before := len(t.Messages)
	im.content(t, &m, first(raw, "content", "parts", "value"))
	if len(t.Messages) == before || m.Content != "" || m.Reasoning != "" || len(m.Images)+len(m.ToolCalls) > 0 {
		t.Messages = append(t.Messages, m)
	}
	return nil
}

// content adds text or a list of parts to a message.
func (im *importer) content(t *Trajectory, m *assay.Message, v any) {
	parts, ok := v.([]any)
	if !ok {
		parts = []any{v}
	}
	for _, item := range parts {
		p := object(item)
		switch kind := text(p["type"]); kind {
		case "text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal":
			m.Content = joined(m.Content, text(first(p, "text", "content", "refusal")))
		case "thinking", "reasoning":
			m.Reasoning = joined(m.Reasoning, text(first(p, "thinking", "content", "text")))
		case "redacted_thinking":
		case "image", "image_url", "input_image", "blob", "uri", "file", "document":
			if strings.Contains(kind, "image") || p["modality"] == "image" {
				m.Images = append(m.Images, NoImage)
			} else {
				m.Content = joined(m.Content, "[attachment]")
			}
		case "tool_use", "server_tool_use", "tool_call":
			m.ToolCalls = append(m.ToolCalls, assay.ToolCall{ID: text(p["id"]), Name: text(p["name"]), Arguments: arguments(first(p, "input", "arguments"))})
		case "tool_result", "tool_call_response":
			im.result(t, text(first(p, "tool_use_id", "id")), first(p, "content", "response", "result"), p["is_error"] == true)
		default:
			if kind != "" && m.Role != "tool" {
				im.counts[fmt.Sprintf("parts of the unknown type %q passed over", prose.Shorten(kind, 40))]++
			} else if _, isText := p["text"].(string); isText && len(p) == 1 {
				m.Content = joined(m.Content, text(p["text"]))
			} else {
				m.Content = joined(m.Content, text(item)) // plain text, or a tool's own JSON
			}
		}
	}
}

func (im *importer) result(t *Trajectory, id string, content any, failed bool) {
	m := assay.Message{Role: "tool", ToolCallID: id}
	im.content(t, &m, content)
	if t.Messages = append(t.Messages, m); failed {
		t.Errors = append(t.Errors, id)
	}
}

// system appends instructions that a format keeps apart from its messages.
func (im *importer) system(t *Trajectory, v any) {
	m := assay.Message{Role: "system"}
	if im.content(t, &m, v); m.Content != "" {
		t.Messages = append(t.Messages, m)
	}
}

// joinReplies makes one turn of a reply that a log has written in pieces.
func joinReplies(messages []assay.Message) (whole []assay.Message) {
	for _, m := range messages {
		if n := len(whole); n > 0 && m.Role == "assistant" && whole[n-1].Role == "assistant" {
			last := &whole[n-1]
			last.Content, last.Reasoning = joined(last.Content, m.Content), joined(last.Reasoning, m.Reasoning)
			last.ToolCalls, last.Images = append(last.ToolCalls, m.ToolCalls...), append(last.Images, m.Images...)
		} else {
			whole = append(whole, m)
		}
	}
	return whole
}

var (
	chatColumns = []string{"messages", "conversations", "conversation", "trajectory"}
	idColumns   = []string{"id", "trajectory_id", "session_id", "trace_id", "instance_id", "task_id"}
)

// chat reads a row that holds a whole conversation.
func (im *importer) chat(line int, row map[string]any) (bool, error) {
	list := first(row, chatColumns...)
	if list == nil {
		return false, nil
	}
	t := &Trajectory{ID: cmp.Or(text(first(row, idColumns...)), fmt.Sprintf("%s:%d", im.stem(), line))}
	im.system(t, row["system"])
	if err := im.messages(t, list); err != nil {
		return true, err
	}
	if err := im.judge(t, first(row, outcomeColumns...)); err != nil {
		return true, err
	}
	im.add(t)
	return true, nil
}

// turns reads a file that is one conversation, with a message for each row.
type turns struct {
	im *importer
	t  Trajectory
}

func (l *turns) take(row map[string]any) (bool, error) {
	if row["role"] == nil {
		return false, nil
	}
	return true, l.im.message(&l.t, row)
}

func (l *turns) finish() {
	if len(l.t.Messages) > 0 {
		l.im.add(&l.t)
	}
}

// first returns the first of some members that is not null.
func first(object map[string]any, keys ...string) any {
	for _, key := range keys {
		if v := object[key]; v != nil {
			return v
		}
	}
	return nil
}

func object(v any) map[string]any {
	o, _ := v.(map[string]any)
	return o
}

func list(v any) []any {
	l, _ := v.([]any)
	return l
}

// text returns a string as it is, null as nothing, and any other value as JSON.
func text(v any) string {
	if s, ok := v.(string); ok || v == nil {
		return s
	}
	return string(jsonx.Append(nil, v))
}

// structured returns the object or list that a string holds as JSON, or else v.
func structured(v any) any {
	if s, ok := v.(string); ok {
		if parsed, err := (jsonx.Options{Strict: true}).Parse(s); err == nil && (object(parsed) != nil || list(parsed) != nil) {
			return parsed
		}
	}
	return v
}

// arguments spells a call's arguments one way for every format. Malformed ones stay as written.
func arguments(v any) string { return text(structured(v)) }

func joined(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}
