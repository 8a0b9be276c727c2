package trajectory

import (
	"slices"
	"strings"

	"github.com/assay/assay"
)

// codex reads Codex's logs, whose lines are in order.
type codex struct {
	im *importer
	t  *Trajectory
}

func (l *codex) take(row map[string]any) (bool, error) {
	p := object(row["payload"])
	if p == nil || row["type"] == nil {
		return false, nil
	}
	if row["type"] == "session_meta" {
		l.finish()
		l.t = &Trajectory{ID: text(p["id"])}
		return true, nil
	}
	if l.t == nil {
		l.t = &Trajectory{}
	}
	if row["type"] == "response_item" {
		return true, l.item(p)
	}
	// Events mirror the items, and add only how a command ended.
	if p["type"] == "exec_command_end" && failed(p) {
		l.t.Errors = append(l.t.Errors, text(p["call_id"]))
	}
	return true, nil
}

func (l *codex) item(p map[string]any) error {
	t := l.t
	switch kind := text(p["type"]); {
	case kind == "message":
		if err := l.im.message(t, p); err != nil {
			return err
		}
		if m := &t.Messages[len(t.Messages)-1]; m.Role == "user" && injected(m.Content) {
			m.Role = "system"
		}
	case kind == "reasoning":
		var summary assay.Message
		if l.im.content(t, &summary, slices.Concat(list(p["summary"]), list(p["content"]))); summary.Content != "" {
			t.Messages = append(t.Messages, assay.Message{Role: "assistant", Reasoning: summary.Content})
		}
	case strings.HasSuffix(kind, "_call"):
		call := assay.ToolCall{ID: text(p["call_id"]), Name: text(first(p, "name", "type")), Arguments: arguments(first(p, "arguments", "input", "action"))}
		t.Messages = append(t.Messages, assay.Message{Role: "assistant", ToolCalls: []assay.ToolCall{call}})
	case strings.HasSuffix(kind, "_output"):
		if wrapped := object(structured(p["output"])); wrapped["output"] != nil && wrapped["metadata"] != nil {
			l.im.result(t, text(p["call_id"]), wrapped["output"], failed(object(wrapped["metadata"])))
		} else {
			l.im.result(t, text(p["call_id"]), p["output"], false)
		}
	default:
		l.im.counts["log lines that are not part of a conversation, passed over"]++
	}
	return nil
}

func failed(command map[string]any) bool {
	code, ok := assay.Number(command["exit_code"])
	return ok && code != 0
}

// injected reports whether Codex wrote a user turn itself.
func injected(content string) bool {
	return slices.ContainsFunc([]string{"<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>"}, func(start string) bool {
		return strings.HasPrefix(strings.TrimSpace(content), start)
	})
}

func (l *codex) finish() {
	if l.t != nil {
		l.t.Messages = joinReplies(l.t.Messages)
		l.im.add(l.t)
	}
}
