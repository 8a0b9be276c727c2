package verify

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
)

var (
	callTag     = tag{"<tool_call>", "</tool_call>"}
	responseTag = tag{"<response>", "</response>"}
)

// A call is a function's name and parameters. The parameters are nil when a call
// in ToolRL's form lacks them, which ToolRL minds only if the name is a gold one.
type call struct {
	name       string
	parameters map[string]any
}

// A gold is a tool_call reference.
type gold struct {
	calls []call
	// layout is nil unless the reference is text with tags.
	layout *layout
	// toolRL reports that ToolRL's code would find the same calls. Otherwise it
	// defines no values to match, and responses are read liberally too.
	toolRL bool
}

func readGold(reference any) (gold, error) {
	if reward.Absent(reference) {
		return gold{}, reward.NoReference()
	}
	g, err := readGoldValue(reward.Structured(reference))
	if err != nil {
		return g, reward.BadReference("%v", err)
	}
	return g, nil
}

// readGoldValue reads text, a message, or calls, which may lie among the other
// parts of a message's content.
func readGoldValue(v any) (g gold, err error) {
	if text, ok := v.(string); ok {
		return readGoldText(text)
	}
	switch message, _ := v.(map[string]any); {
	case message["tool_calls"] != nil:
		v = message["tool_calls"]
	case !reward.Absent(message["content"]):
		return readGoldValue(message["content"])
	case message["role"] != nil:
		return g, nil
	}
	var calls []any
	var texts []string
	for _, item := range asList(v) {
		switch part, _ := item.(map[string]any); part["type"] {
		case "text":
			text, _ := part["text"].(string)
			texts = append(texts, text)
		case "thinking", "redacted_thinking":
		default:
			calls = append(calls, item)
		}
	}
	if calls == nil {
		return readGoldText(strings.Join(texts, "\n"))
	}
	g.calls, err = readCalls(nil, calls)
	return g, err
}

func readGoldText(text string) (gold, error) {
	g := gold{layout: layoutOf(text)}
	if start := strings.TrimSpace(text); g.layout == nil && strings.ContainsRune("{[", firstRune(start)) {
		if _, err := jsonx.Parse(start); err != nil {
			return g, fmt.Errorf("the gold calls are not JSON: %w", err)
		}
	}
	all, first := readBlocks(text), readFirstBlock(text)
	g.calls = all.calls
	g.toolRL = g.layout != nil && first.err == nil && len(first.calls) == len(all.calls)
	for _, c := range first.calls {
		g.toolRL = g.toolRL && c.parameters != nil
	}
	if !all.made && first.made {
		return g, errors.New("the gold's call is inside its think block")
	}
	return g, all.err
}

// An attempt is the calls that a rollout makes.
type attempt struct {
	// made reports that it tries to call, and native that it does so in the
	// tool_calls of its messages.
	made, native bool
	// text is the calls as they were written.
	text  string
	calls []call
	// err says why the calls could not be read.
	err error
}

func readAttempt(r *assay.Rollout, asToolRL bool) attempt {
	var written []string
	var calls []any
	for _, m := range r.Messages {
		for _, c := range m.ToolCalls {
			written = append(written, c.Name+"("+c.Arguments+")")
			calls = append(calls, map[string]any{"name": c.Name, "arguments": c.Arguments})
		}
	}
	switch {
	case calls != nil:
		a := attempt{made: true, native: true, text: strings.Join(written, "\n")}
		a.calls, a.err = readCalls(nil, calls)
		return a
	case asToolRL:
		return readFirstBlock(r.Text)
	}
	return readBlocks(r.Text)
}

var errUnclosed = errors.New("the call block never closes")

// readFirstBlock reads calls as ToolRL does: one a line, from the first call
// block, even if that is inside the thinking.
func readFirstBlock(text string) (a attempt) {
	if _, a.text, a.made = strings.Cut(text, callTag.open); !a.made {
		return a
	}
	a.text, _, _ = strings.Cut(a.text, callTag.open)
	a.text, _, _ = strings.Cut(a.text, callTag.close)
	a.text = strings.TrimFunc(a.text, reward.IsSpace)
	if !strings.Contains(text, callTag.close) {
		a.err = errUnclosed
		return a
	}
	for line := range strings.SplitSeq(a.text, "\n") {
		v, err := jsonx.Parse(line)
		if err != nil {
			a.err = fmt.Errorf("call %d is not JSON: %w", len(a.calls)+1, err)
			return a
		}
		object, _ := v.(map[string]any)
		name, named := object["name"]
		// ToolRL fails on a name that it cannot hash. Any other is just wrong.
		switch name.(type) {
		case []any, map[string]any:
			named = false
		}
		if !named {
			a.err = fmt.Errorf("call %d has no name", len(a.calls)+1)
			return a
		}
		var c call
		c.name, _ = name.(string)
		c.parameters, _ = object["parameters"].(map[string]any)
		a.calls = append(a.calls, c)
	}
	return a
}

// readBlocks reads the calls in every call block after the thinking.
func readBlocks(text string) (a attempt) {
	rest, _ := reward.Reply(text)
	var blocks []string
	for a.err == nil {
		_, opened, found := strings.Cut(rest, callTag.open)
		if !found {
			break
		}
		var block string
		block, rest, found = strings.Cut(opened, callTag.close)
		blocks = append(blocks, strings.TrimFunc(block, reward.IsSpace))
		if a.calls, a.err = readBlock(a.calls, blocks[len(blocks)-1]); !found {
			a.err = errUnclosed
		}
	}
	a.made, a.text = blocks != nil, strings.Join(blocks, "\n")
	return a
}

// readBlock appends the calls in a block: one JSON value, or one on each line.
func readBlock(calls []call, block string) ([]call, error) {
	if v, err := jsonx.Parse(block); err == nil && len(asList(v)) > 0 {
		return readCalls(calls, v)
	}
	before := len(calls)
	for line := range strings.Lines(block) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		v, err := jsonx.Parse(line)
		if err != nil {
			return nil, fmt.Errorf("call %d is not JSON: %w", len(calls)+1, err)
		}
		if calls, err = readCalls(calls, v); err != nil {
			return nil, err
		}
	}
	if len(calls) == before {
		return nil, errors.New("the call block is empty")
	}
	return calls, nil
}

// readCalls appends a call, or a list of them, in the form of ToolRL or of a chat API.
func readCalls(calls []call, v any) ([]call, error) {
	for _, item := range asList(v) {
		object, _ := item.(map[string]any)
		if function, ok := object["function"].(map[string]any); ok {
			object = function
		}
		name, _ := object["name"].(string)
		if name == "" {
			return nil, fmt.Errorf(`call %d is %s, want {"name": …, "parameters": {…}}`, len(calls)+1, reward.Show(item))
		}
		written := firstOf(object, "parameters", "arguments", "args", "input")
		if written == nil {
			if key := unknownKey(object); key != "" {
				return nil, fmt.Errorf(`call %d has %s, want "parameters", "arguments", "args" or "input"`, len(calls)+1, reward.Show(key))
			}
		}
		parameters, ok := written.(map[string]any)
		if text, isText := written.(string); isText || written == nil {
			// Servers send no text at all for a function without parameters.
			decoded, _ := jsonx.Parse(cmp.Or(strings.TrimSpace(text), "{}"))
			parameters, ok = decoded.(map[string]any)
		}
		if !ok {
			return nil, fmt.Errorf("the arguments of call %d are not a JSON object", len(calls)+1)
		}
		calls = append(calls, call{name, parameters})
	}
	return calls, nil
}

// labelKeys are the keys of a call that cannot hold its arguments.
var labelKeys = []string{"name", "type", "id", "call_id", "index"}

// unknownKey returns the first key of a call that has a value and is no label, or "".
func unknownKey(object map[string]any) string {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if object[key] != nil && !slices.Contains(labelKeys, key) {
			return key
		}
	}
	return ""
}

// A layout is the form that ToolRL asks of a response.
type layout struct {
	// marks must begin the text, follow in order and end it.
	marks []string
	// once lists the tags that may not occur again, even inside a block.
	once []tag
}

// layoutOf returns the layout of a gold response, or nil if it has no tags.
func layoutOf(gold string) *layout {
	l := &layout{marks: []string{reward.ThinkOpen, reward.ThinkClose}}
	add := func(t tag, padding string) {
		if strings.Contains(gold, t.open) {
			l.marks[len(l.marks)-1] += "\n" + t.open + padding
			l.marks = append(l.marks, padding+t.close)
			l.once = append(l.once, t)
		}
	}
	add(callTag, "\n")
	add(responseTag, "")
	if l.once == nil && !strings.Contains(gold, reward.ThinkOpen) {
		return nil
	}
	return l
}

// fault says how text departs from the layout, or returns "".
func (l *layout) fault(text string) string {
	for _, t := range l.once {
		if fault := t.miscounted(text); fault != "" {
			return fault
		}
	}
	last := len(l.marks) - 1
	rest, ok := strings.CutPrefix(strings.TrimFunc(text, reward.IsSpace), l.marks[0])
	if !ok {
		return "does not begin with " + l.marks[0]
	}
	for _, mark := range l.marks[1:last] {
		if _, rest, ok = strings.Cut(rest, mark); !ok {
			return fmt.Sprintf("lacks %q", mark)
		}
	}
	if !strings.HasSuffix(rest, l.marks[last]) {
		return fmt.Sprintf("does not end with %q", l.marks[last])
	}
	return ""
}
