package llm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// writes reports whether calls are written whatever the server can do.
func (c *chat) writes() bool { return c.Written || c.rambled || c.config.Tools == "text" }

// rambles reports whether a reply that was cut off suggests that the server
// dropped the tools unseen, so that more room would only buy more prose. One
// that thinks, starts a call or follows a call may just need the room.
func (c *chat) rambles(reply *Reply) bool {
	calls := func(m Message) bool { return len(m.ToolCalls) > 0 }
	startsCall := len(reply.ToolCalls) > 0 || strings.Contains(reply.Text, "<tool_call>") || strings.Contains(reply.Text, `"arguments"`)
	return len(c.Tools) > 0 && !c.writes() && reply.Text != "" && reply.Reasoning == "" && !startsCall && !slices.ContainsFunc(c.Messages, calls)
}

// inWriting returns the same request for a server without tool calls. The
// tools are described at the end, so that offering others spoils no cached
// prefix; earlier calls become JSON, and their results the user's turns.
func (c *chat) inWriting() *chat {
	written := *c
	written.Tools, written.Messages = nil, nil
	say := func(m Message) {
		// Many chat templates insist that roles alternate.
		if last := len(written.Messages) - 1; last >= 0 && written.Messages[last].Role == m.Role {
			before := &written.Messages[last]
			before.Text, before.Images = slices.Concat(before.Text, []string{"\n\n"}, m.Text), slices.Concat(before.Images, m.Images)
		} else {
			written.Messages = append(written.Messages, m)
		}
	}
	for _, m := range c.Messages {
		switch {
		case m.Role == "tool":
			say(Message{Role: "user", Text: slices.Concat([]string{"<data name=\"tool result\">\n"}, m.Text, []string{"\n</data>"})})
		case len(m.ToolCalls) == 0:
			say(m)
		}
		for _, call := range m.ToolCalls {
			b := jsonx.AppendString([]byte(`{"thought": `), strings.Join(m.Text, ""))
			b = jsonx.AppendString(append(b, `, "call": {"tool": `...), call.Name)
			say(Message{Role: m.Role, Text: []string{string(b), `, "arguments": `, cmp.Or(call.Arguments, "{}"), "}}"}})
		}
	}
	menu, calls := []string{"Your tools, each with the form of its arguments:\n"}, new(Schema)
	for _, t := range c.Tools {
		parameters := cmp.Or(t.Parameters, Object())
		menu = append(menu, "- ", t.Name, " ", parameters.String(), ": ", t.Description, "\n")
		calls.choices = append(calls.choices, Object(Field("tool", Enum(t.Name)), Field("arguments", parameters)))
	}
	say(Message{Role: "user", Text: append(menu, "\nCall one. Reply with one JSON object and nothing else, in this form:\n",
		`{"thought": <text: one sentence>, "call": {"tool": <its name>, "arguments": <its arguments>}}`)})
	if len(calls.choices) == 1 {
		calls = calls.choices[0]
	}
	written.Schema = Object(Field("thought", Text("one sentence")), Field("call", calls))
	return &written
}

// readWrittenCall turns a reply that is nothing but a call, in our form or as a
// server without a parser leaves it, into that call. One amid prose, or one
// that the model was shown, may be a rollout's forgery and stays text.
func (c *chat) readWrittenCall(reply *Reply) {
	text := strings.TrimSpace(reply.Text)
	for _, wrap := range [][2]string{{"```json", "```"}, {"```", "```"}, {"<tool_call>", "</tool_call>"}} {
		if inner, ok := strings.CutPrefix(text, wrap[0]); ok {
			text = strings.TrimSpace(strings.TrimSuffix(inner, wrap[1]))
		}
	}
	parsed, _ := jsonx.Parse(text)
	object, _ := parsed.(map[string]any)
	thought, _ := object["thought"].(string)
	if call, ok := object["call"].(map[string]any); ok {
		object = call
	}
	name, _ := object["tool"].(string)
	if name == "" {
		name, _ = object["name"].(string)
	}
	shown := func(m Message) bool {
		return m.Role != "assistant" && slices.ContainsFunc(m.Text, func(piece string) bool { return strings.Contains(piece, text) })
	}
	if arguments, ok := object["arguments"]; ok && name != "" && !slices.ContainsFunc(c.Messages, shown) {
		encoded, isText := arguments.(string)
		if !isText {
			encoded = string(jsonx.Append(nil, arguments))
		}
		reply.Text, reply.ToolCalls = thought, []assay.ToolCall{{Name: name, Arguments: encoded}}
	}
}
