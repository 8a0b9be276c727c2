package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// Ask gets a completion that read accepts, and returns what read made of it.
//
// If read returns an error the model is asked again: warmer, with another
// seed, and told that error, which must therefore not quote the reply. Only an
// accepted reply is cached. The error from Ask is a [*Failure] unless the run must end.
func Ask[T any](ctx context.Context, m *Model, request Request, read func(*Reply) (T, error)) (T, error) {
	var result T
	c := &chat{Request: request, config: &m.config, maxText: m.config.MaxText, accept: func(reply *Reply) error {
		value, err := read(reply)
		if err == nil {
			result = value
		}
		return err
	}}
	// Ollama would cut the prompt and answer all the same. Even the estimate
	// errs low, so a reply's own count is checked as well.
	if limit := m.config.Context; limit > 0 && c.bytes() > limit && c.fewestTokens() > limit {
		return result, m.recordFailure(ctx, &Failure{Cause: CauseTooLong, Detail: fmt.Sprintf("at least %d tokens for a context of %d", c.fewestTokens(), limit)})
	}
	err := m.do(ctx, c)
	return result, err
}

// A chat is a call to the chat completions route.
type chat struct {
	Request
	config *Config
	accept func(*Reply) error

	// What asking again has changed.
	reasks    int
	complaint string
	raised    int // doublings of MaxTokens
	maxText   int
	rambled   bool // so calls are now written
}

func (*chat) path() string { return "chat/completions" }

func (c *chat) sample() int { return c.Sample }

func (c *chat) hasSchema() bool { return c.Schema != nil }

func (c *chat) restore(cached []byte) error {
	reply := new(Reply)
	if err := json.Unmarshal(cached, reply); err != nil {
		return err
	}
	return c.accept(reply)
}

func (c *chat) ping() call {
	request := Request{Messages: []Message{{Role: "user", Text: []string{"ping"}}}, MaxTokens: 1}
	return &chat{Request: request, config: c.config, accept: func(*Reply) error { return nil }}
}

func (c *chat) limit() int {
	if c.FirstToken {
		return 1
	}
	return c.MaxTokens << c.raised
}

func (c *chat) appendBody(b []byte, name string, q quirks) []byte {
	if len(c.Tools) > 0 && (c.writes() || q&noTools != 0) {
		c = c.inWriting()
	}
	extra, _ := c.config.Body.(map[string]any)
	// field starts one of our fields, unless the server or the recipe rules it out.
	field := func(key string, refusedBy quirks) bool {
		if _, replaced := extra[key]; replaced || q&refusedBy != 0 {
			return false
		}
		b = append(append(append(b, `,"`...), key...), `":`...)
		return true
	}
	b = c.appendMessages(append(b, `{"messages":`...))
	if name != "" && field("model", 0) {
		b = jsonx.AppendString(b, name)
	}
	if c.limit() > 0 && (field("max_tokens", newLimitField) || q&newLimitField != 0 && field("max_completion_tokens", 0)) {
		b = strconv.AppendInt(b, int64(c.limit()), 10)
	}
	if temperature := c.Temperature; field("temperature", noSampling) {
		if c.reasks > 0 {
			temperature = max(temperature, 0.7)
		}
		b = jsonx.AppendFloat(b, temperature)
	}
	if field("top_p", noSampling) {
		b = append(b, '1')
	}
	if field("seed", noSeed) {
		b = strconv.AppendInt(b, int64(c.Sample+c.reasks<<16), 10)
	}
	if c.FirstToken && field("logprobs", noLogprobs) {
		b = append(b, "true"...)
	}
	if c.FirstToken && field("top_logprobs", noLogprobs) {
		b = append(b, "20"...)
	}
	if c.FirstToken && field("chat_template_kwargs", noTemplateArguments) {
		b = append(b, `{"enable_thinking":false,"thinking":false}`...)
	}
	if maxText := c.maxText; c.Schema != nil && field("response_format", noSchema) {
		if q&noTextBound != 0 {
			maxText = 0
		}
		b = append(c.Schema.appendJSON(append(b, `{"type":"json_schema","json_schema":{"name":"verdict","strict":true,"schema":`...), maxText), "}}"...)
	}
	if len(c.Tools) > 0 && field("tools", 0) {
		b = jsonx.AppendList(b, c.Tools, func(b []byte, t Tool) []byte {
			b = jsonx.AppendString(append(b, `{"type":"function","function":{"name":`...), t.Name)
			b = jsonx.AppendString(append(b, `,"description":`...), t.Description)
			return append(cmp.Or(t.Parameters, Object()).appendJSON(append(b, `,"parameters":`...), 0), "}}"...)
		})
	}
	if len(extra) > 0 {
		for _, key := range slices.Sorted(maps.Keys(extra)) {
			if extra[key] != nil {
				b = jsonx.Append(append(jsonx.AppendString(append(b, ','), key), ':'), extra[key])
			}
		}
	}
	return append(b, '}')
}

func (c *chat) appendMessages(b []byte) []byte {
	messages := c.Messages
	if c.complaint != "" {
		// At the very end, so that the server's prefix cache still serves the rest.
		messages = slices.Clone(messages)
		last := &messages[len(messages)-1]
		last.Text = append(slices.Clip(last.Text), "\n\nAn earlier reply to this could not be used: ", c.complaint, ". Keep to the format, and be brief.")
	}
	return jsonx.AppendList(b, messages, appendMessage)
}

func appendMessage(b []byte, m Message) []byte {
	b = append(jsonx.AppendString(append(b, `{"role":`...), m.Role), `,"content":`...)
	if len(m.Images) > 0 {
		b = append(b, '[')
		for _, image := range m.Images {
			b = append(jsonx.AppendString(append(b, `{"type":"image_url","image_url":{"url":`...), image), "}},"...)
		}
		b = append(b, `{"type":"text","text":`...)
	}
	b = append(b, '"')
	for _, piece := range m.Text {
		b = jsonx.AppendEscaped(b, piece)
	}
	if b = append(b, '"'); len(m.Images) > 0 {
		b = append(b, "}]"...)
	}
	if m.ToolCallID != "" {
		b = jsonx.AppendString(append(b, `,"tool_call_id":`...), m.ToolCallID)
	}
	if len(m.ToolCalls) > 0 {
		b = jsonx.AppendList(append(b, `,"tool_calls":`...), m.ToolCalls, func(b []byte, call assay.ToolCall) []byte {
			return jsonx.Append(b, map[string]any{"id": call.ID, "type": "function", "function": map[string]any{"name": call.Name, "arguments": call.Arguments}})
		})
	}
	return append(b, '}')
}
