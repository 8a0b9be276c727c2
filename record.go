package assay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// UnmarshalJSON reads a group in the form that docs/input.md describes.
func (g *Group) UnmarshalJSON(data []byte) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var record map[string]any
	if err := dec.Decode(&record); err != nil {
		return err
	}
	parsed, err := ParseGroup(record)
	if err != nil {
		return err
	}
	*g = *parsed
	return nil
}

// ParseGroup builds a group from a decoded JSON object. The group keeps the
// record as its Fields. An error names the field at fault.
func ParseGroup(record map[string]any) (*Group, error) {
	g := &Group{Reference: record["reference"], Fields: record}
	var err error
	if g.ID, err = parseText(record["id"]); err != nil {
		return nil, fmt.Errorf("id: %w", err)
	}
	if g.Step, err = parseCount(record["step"]); err != nil {
		return nil, fmt.Errorf("step: %w", err)
	}
	if g.Prompt, err = parseMessages(firstOf(record, "prompt"), "user"); err != nil {
		return nil, within("prompt", err)
	}
	g.placeImages(columnImages(firstOf(record, "images", "image")), firstOf(record, "prompt"))
	responses, present := record["responses"]
	list, ok := responses.([]any)
	switch {
	case !present:
		return nil, fmt.Errorf("responses: absent from a row with %s", columns(record))
	case !ok:
		return nil, fmt.Errorf("responses: %w", unexpected(responses, "a list"))
	case len(list) == 0:
		return nil, errors.New("responses: the list is empty")
	}
	g.Rollouts = make([]Rollout, len(list))
	for i, response := range list {
		if err := g.Rollouts[i].parse(response); err != nil {
			return nil, within("responses", at(i, err))
		}
	}
	return g, nil
}

func (r *Rollout) parse(response any) (err error) {
	switch v := nullForNaN(response).(type) {
	case nil:
		r.NoText = true
	case map[string]any:
		return r.parseObject(v)
	case []any:
		r.Messages, err = parseMessages(v, "assistant")
		r.NoText = !hasAssistant(r.Messages)
	default:
		r.Text, err = parseText(v)
	}
	return err
}

func (r *Rollout) parseObject(object map[string]any) (err error) {
	r.Fields = object
	text, messages := firstOf(object, "text"), firstOf(object, "messages")
	if text == nil && messages == nil && isMessage(object) {
		messages = object
	}
	if r.Text, err = parseText(text); err != nil {
		return within(".text", err)
	}
	if r.Messages, err = parseMessages(messages, "assistant"); err != nil {
		return within(".messages", err)
	}
	if messages == nil {
		calls, err := parseToolCalls(firstOf(object, "tool_calls"))
		if err != nil {
			return within(".tool_calls", err)
		}
		if calls != nil {
			r.Messages = []Message{{Role: "assistant", Content: r.Text, ToolCalls: calls}}
		}
	}
	// Beside messages, an empty text only says to look in them.
	r.NoText = !hasAssistant(r.Messages) && (text == nil || r.Text == "" && len(r.Messages) > 0)
	if r.FinishReason, err = parseText(object["finish_reason"]); err != nil {
		return within(".finish_reason", err)
	}
	tokens, err := parseCount(object["tokens"])
	switch {
	case err != nil:
		return within(".tokens", err)
	case tokens != nil && *tokens > math.MaxInt32:
		return within(".tokens", fmt.Errorf("%d is too many to be a length", *tokens))
	case tokens != nil:
		r.Tokens = new(int(*tokens))
	}
	if r.Rewards, err = parseRewards(firstOf(object, "rewards")); err != nil {
		return within(".rewards", err)
	}
	return nil
}

// parseRewards leaves out a value that is no number, so that it costs only
// the reward that reads it.
func parseRewards(v any) (map[string]float64, error) {
	if v == nil {
		return nil, nil
	}
	object, ok := v.(map[string]any)
	if !ok {
		return nil, unexpected(v, `an object such as {"rm": 0.7}`)
	}
	rewards := make(map[string]float64, len(object))
	for name, value := range object {
		if x, ok := Number(value); ok && !math.IsNaN(x) {
			rewards[name] = x
		}
	}
	return rewards, nil
}

// Number reads a field as a number. It takes numbers of any type, text that
// spells one, and booleans as 1 and 0. The result may be NaN or infinite.
func Number(field any) (float64, bool) {
	switch v := field.(type) {
	case json.Number:
		return Number(string(v))
	case string:
		x, err := strconv.ParseFloat(strings.TrimSpace(v), 64)
		return x, err == nil || errors.Is(err, strconv.ErrRange)
	case float64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	if v := reflect.ValueOf(field); v.CanInt() || v.CanUint() || v.CanFloat() {
		return v.Convert(reflect.TypeFor[float64]()).Float(), true
	}
	return 0, false
}

// parseCount reads an optional whole number. Data frames write one as 12.0,
// and an absent one as NaN.
func parseCount(v any) (*int64, error) {
	x, ok := Number(v)
	if v == nil || math.IsNaN(x) {
		return nil, nil
	}
	if _, isBool := v.(bool); isBool || !ok || x < 0 || x > 1<<53 || x != math.Trunc(x) {
		return nil, unexpected(v, "a whole number, 0 or more")
	}
	return new(int64(x)), nil
}

// parseText reads optional text. A number counts, spelled as it was written.
func parseText(v any) (string, error) {
	switch v := nullForNaN(v).(type) {
	case nil:
		return "", nil
	case string:
		return v, nil
	case json.Number:
		return string(v), nil
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	case int, int64:
		return fmt.Sprint(v), nil
	}
	return "", unexpected(v, "text")
}

// nullForNaN undoes the way data frames write an empty cell of any type.
func nullForNaN(v any) any {
	if x, ok := v.(float64); ok && math.IsNaN(x) || v == json.Number("NaN") {
		return nil
	}
	return v
}

// firstOf returns the value of the first of the keys that has one.
func firstOf(object map[string]any, keys ...string) any {
	for _, key := range keys {
		if v := nullForNaN(object[key]); v != nil {
			return v
		}
	}
	return nil
}

// MarshalJSON writes the group in the form that UnmarshalJSON reads.
func (g Group) MarshalJSON() ([]byte, error) {
	record := withFields(g.Fields)
	set(record, "id", g.ID, g.ID != "")
	set(record, "step", g.Step, g.Step != nil)
	set(record, "prompt", messageRecords(g.Prompt), g.Prompt != nil)
	set(record, "reference", g.Reference, g.Reference != nil)
	responses := make([]any, len(g.Rollouts))
	for i, r := range g.Rollouts {
		response := withFields(r.Fields)
		set(response, "text", r.Text, r.Text != "" || !r.NoText && r.Messages == nil)
		set(response, "messages", messageRecords(r.Messages), r.Messages != nil)
		set(response, "tokens", r.Tokens, r.Tokens != nil)
		set(response, "finish_reason", r.FinishReason, r.FinishReason != "")
		set(response, "rewards", r.Rewards, r.Rewards != nil)
		responses[i] = response
	}
	record["responses"] = responses
	return json.Marshal(record)
}

func withFields(fields map[string]any) map[string]any {
	record := map[string]any{}
	maps.Copy(record, fields)
	return record
}

func set(record map[string]any, key string, value any, present bool) {
	if present {
		record[key] = value
	} else {
		delete(record, key)
	}
}

// A fieldError is an error at a path such as responses[2].tokens.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return e.path + ": " + e.err.Error() }

// within puts a step in front of an error's path.
func within(step string, err error) error {
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{step + inner.path, inner.err}
	}
	return &fieldError{step, err}
}

func at(index int, err error) error { return within("["+strconv.Itoa(index)+"]", err) }

func unexpected(v any, want string) error {
	var found string
	switch v := v.(type) {
	case nil:
		found = "null"
	case []any:
		found = "a list"
	case map[string]any:
		found = "an object"
	case string:
		found = fmt.Sprintf("the text %.40q", v)
	default:
		found = fmt.Sprintf("%.40s", fmt.Sprint(v))
	}
	return fmt.Errorf("found %s, want %s", found, want)
}
