package trajectory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
)

// spans reads OpenTelemetry's GenAI spans from OTLP JSON.
type spans struct {
	im            *importer
	all           []span
	conversations map[string]string // by trace id
}

type span struct {
	trace, id string
	start     uint64
	attrs     map[string]any // without the prefix gen_ai.
	failed    bool
	chat      Trajectory
}

func (l *spans) take(row map[string]any) (took bool, err error) {
	resources := first(row, "resourcespans", "resource_spans")
	for _, resource := range list(resources) {
		for _, scope := range list(first(object(resource), "scopeSpans", "scope_spans")) {
			for _, raw := range list(object(scope)["spans"]) {
				err = cmp.Or(err, l.span(object(raw)))
			}
		}
	}
	return resources != nil, err
}

func (l *spans) span(raw map[string]any) error {
	s := span{trace: text(first(raw, "traceId", "trace_id")), id: text(first(raw, "spanId", "span_id")), attrs: attributes(raw["attributes"])}
	s.start, _ = strconv.ParseUint(text(first(raw, "startTimeUnixNano", "start_time_unix_nano")), 10, 64)
	code := text(object(raw["status"])["code"])
	s.failed = s.attrs["error.type"] != nil || code == "2" || code == "STATUS_CODE_ERROR"
	if id := text(s.attrs["conversation.id"]); id != "" {
		if l.conversations == nil {
			l.conversations = map[string]string{}
		}
		l.conversations[s.trace] = id
	}
	var old []any // messages from the deprecated events
	for _, event := range list(raw["events"]) {
		name, attrs := strings.TrimPrefix(text(object(event)["name"]), "gen_ai."), attributes(object(event)["attributes"])
		if name == "client.inference.operation.details" {
			maps.Copy(s.attrs, attrs)
		} else if m := eventMessage(name, attrs); m != nil {
			old = append(old, m)
		}
	}
	lists := []any{s.attrs["input.messages"], s.attrs["output.messages"]}
	if lists[0] == nil && lists[1] == nil {
		lists[0] = old
	}
	l.im.system(&s.chat, structured(s.attrs["system_instructions"]))
	for _, messages := range lists {
		if messages == nil {
			continue
		}
		if err := l.im.messages(&s.chat, messages); err != nil {
			return fmt.Errorf("span %s: %w", s.id, err)
		}
	}
	if s.attrs["operation.name"] != nil || s.attrs["request.model"] != nil || len(s.chat.Messages) > 0 {
		l.all = append(l.all, s)
	}
	return nil
}

// eventMessage returns the message in an event such as user.message or choice, or nil.
func eventMessage(name string, attrs map[string]any) map[string]any {
	role, ok := strings.CutSuffix(name, ".message")
	if body := object(structured(attrs["event.content"])); body != nil {
		attrs = body
	}
	if name == "choice" {
		message := structured(attrs["message"])
		if role, ok, attrs = "assistant", true, object(message); attrs == nil {
			attrs = map[string]any{"content": message}
		}
	}
	if !ok || first(attrs, "content", "tool_calls") == nil {
		return nil
	}
	return map[string]any{"role": role, "content": attrs["content"], "tool_calls": structured(attrs["tool_calls"]), "tool_call_id": attrs["id"]}
}

func attributes(pairs any) map[string]any {
	attrs := map[string]any{}
	for _, pair := range list(pairs) {
		attrs[strings.TrimPrefix(text(object(pair)["key"]), "gen_ai.")] = anyValue(object(pair)["value"])
	}
	return attrs
}

// anyValue unwraps OTLP's tagged values.
func anyValue(v any) any {
	tagged := object(v)
	if array := object(tagged["arrayValue"]); array != nil {
		items := []any{}
		for _, item := range list(array["values"]) {
			items = append(items, anyValue(item))
		}
		return items
	}
	if pairs := object(tagged["kvlistValue"]); pairs != nil {
		return attributes(pairs["values"])
	}
	if tagged["intValue"] != nil { // written as a string
		if n, err := strconv.ParseInt(text(tagged["intValue"]), 10, 64); err == nil {
			return json.Number(strconv.FormatInt(n, 10))
		}
	}
	return first(tagged, "stringValue", "doubleValue", "boolValue")
}

func (l *spans) finish() {
	slices.SortStableFunc(l.all, func(a, b span) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.id, b.id)) })
	var ids []string
	byID := map[string][]span{}
	for _, s := range l.all {
		id := cmp.Or(text(s.attrs["conversation.id"]), l.conversations[s.trace], s.trace)
		if byID[id] == nil {
			ids = append(ids, id)
		}
		byID[id] = append(byID[id], s)
	}
	for _, id := range ids {
		l.conversation(id, byID[id])
	}
}

// conversation takes the longest history, since each chat span repeats what came
// before, and completes it from the tool spans.
func (l *spans) conversation(id string, all []span) {
	var t Trajectory
	tools := map[string]span{} // by call id
	for _, s := range all {
		if len(s.chat.Messages) >= len(t.Messages) {
			t = s.chat
		}
		if call := text(s.attrs["tool.call.id"]); call != "" {
			tools[call] = s
		}
	}
	if len(t.Messages) == 0 {
		l.im.counts["traces with no message content (its capture is opt-in: turn it on in the instrumentation)"]++
		return
	}
	for _, s := range all {
		if n := len(s.chat.Messages); n > 0 && !slices.ContainsFunc(t.Messages, func(m assay.Message) bool { return repeats(m, s.chat.Messages[n-1]) }) {
			l.im.counts["spans that their trace's longest history does not repeat, passed over"]++
		}
	}
	answered := map[string]bool{}
	for _, m := range t.Messages {
		answered[m.ToolCallID] = true
	}
	whole := &Trajectory{ID: id, Errors: t.Errors}
	for _, m := range t.Messages {
		whole.Messages = append(whole.Messages, m)
		for _, call := range m.ToolCalls {
			l.complete(whole, call, tools[call.ID], answered[call.ID])
		}
	}
	l.im.add(whole)
}

// repeats reports whether two messages are one turn. A history need not repeat thinking.
func repeats(a, b assay.Message) bool {
	return a.Role == b.Role && strings.TrimSpace(a.Content) == strings.TrimSpace(b.Content) &&
		slices.EqualFunc(a.ToolCalls, b.ToolCalls, func(x, y assay.ToolCall) bool { return x.ID == y.ID })
}

func (l *spans) complete(t *Trajectory, call assay.ToolCall, tool span, answered bool) {
	if result := first(tool.attrs, "tool.call.result", "error.type"); result != nil && !answered {
		l.im.result(t, call.ID, result, tool.failed)
	} else if tool.failed {
		t.Errors = append(t.Errors, call.ID)
	}
}
