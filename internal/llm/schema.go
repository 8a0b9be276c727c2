package llm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// A Schema is the shape of a reply, in the part of JSON Schema that every
// server can enforce. Properties keep their order, so that a model gives its
// reasons before its verdict, and all are required.
type Schema struct {
	kind       string // a JSON Schema type
	hint       string
	whole      bool  // no bound on free text applies
	options    []any // of an enum
	properties []Property
	item       *Schema
	min, max   int       // items
	choices    []*Schema // if set, nothing else is; only a request can hold it

	sketched sync.Once
	sketch   string
	encoded  atomic.Pointer[encodedSchema]
}

// An encodedSchema is the JSON that a schema last made, which its next call will want too.
type encodedSchema struct {
	maxText int
	json    []byte
}

// A Property is a member of an [Object].
type Property struct {
	Name   string
	Schema *Schema
}

// Field returns a Property.
func Field(name string, s *Schema) Property { return Property{name, s} }

// Object returns the schema of an object with exactly these properties.
func Object(properties ...Property) *Schema { return &Schema{kind: "object", properties: properties} }

// Array returns the schema of a list of least to most items.
func Array(item *Schema, least, most int) *Schema {
	return &Schema{kind: "array", item: item, min: least, max: most}
}

// Text returns the schema of free text. The hint says what to write.
func Text(hint string) *Schema { return &Schema{kind: "string", hint: hint} }

// Whole is like [Text], for text that is never bounded because a part of it
// would be worse than none, such as a program.
func Whole(hint string) *Schema { return &Schema{kind: "string", hint: hint, whole: true} }

// Enum returns the schema of one of some words.
func Enum(words ...string) *Schema {
	s := &Schema{kind: "string"}
	for _, word := range words {
		s.options = append(s.options, word)
	}
	return s
}

// Range returns the schema of a whole number from least to most. It lists
// them all, since servers ignore bounds on numbers.
func Range(least, most int) *Schema {
	s := &Schema{kind: "integer"}
	for n := least; n <= most; n++ {
		s.options = append(s.options, json.Number(strconv.Itoa(n)))
	}
	return s
}

// appendJSON appends the JSON Schema. A maxText above 0 bounds free text.
func (s *Schema) appendJSON(b []byte, maxText int) []byte {
	e := s.encoded.Load()
	if e == nil || e.maxText != maxText {
		e = &encodedSchema{maxText, s.encode(nil, maxText)}
		s.encoded.Store(e)
	}
	return append(b, e.json...)
}

func (s *Schema) encode(b []byte, maxText int) []byte {
	if s.choices != nil {
		b = jsonx.AppendList(append(b, `{"anyOf":`...), s.choices, func(b []byte, choice *Schema) []byte { return choice.encode(b, maxText) })
		return append(b, '}')
	}
	b = append(append(append(b, `{"type":"`...), s.kind...), '"')
	switch {
	case s.options != nil:
		b = jsonx.Append(append(b, `,"enum":`...), s.options)
	case s.kind == "string" && maxText > 0 && !s.whole:
		b = fmt.Appendf(b, `,"maxLength":%d`, maxText)
	case s.kind == "array":
		b = fmt.Appendf(s.item.encode(append(b, `,"items":`...), maxText), `,"minItems":%d,"maxItems":%d`, s.min, s.max)
	case s.kind == "object":
		names := make([]any, len(s.properties))
		b = append(b, `,"properties":{`...)
		for i, p := range s.properties {
			if names[i] = p.Name; i > 0 {
				b = append(b, ',')
			}
			b = p.Schema.encode(append(jsonx.AppendString(b, p.Name), ':'), maxText)
		}
		b = append(jsonx.Append(append(b, `},"required":`...), names), `,"additionalProperties":false`...)
	}
	return append(b, '}')
}

// String sketches the shape for a prompt, since a server may ignore the schema.
func (s *Schema) String() string {
	s.sketched.Do(func() { s.sketch = s.draw() })
	return s.sketch
}

func (s *Schema) draw() string {
	var parts []string
	switch {
	case s.kind == "integer":
		return fmt.Sprintf("<integer, %s to %s>", s.options[0], s.options[len(s.options)-1])
	case s.options != nil:
		for _, option := range s.options {
			parts = append(parts, string(jsonx.Append(nil, option)))
		}
		return strings.Join(parts, " | ")
	case s.kind == "string":
		// Without quotes, since small models copy whatever is already valid JSON.
		return "<text: " + s.hint + ">"
	case s.kind == "array":
		return fmt.Sprintf("[%s, … %d to %d of these]", s.item, s.min, s.max)
	}
	for _, p := range s.properties {
		parts = append(parts, fmt.Sprintf("%s: %s", jsonx.AppendString(nil, p.Name), p.Schema))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// Conform checks a value in the types of package jsonx, and returns it with
// only the schema's properties and with enums in the schema's own spelling.
// An error names the place, and never quotes the value: it may be a rollout's
// text, and goes back to the model outside any fence.
func (s *Schema) Conform(v any) (any, error) { return s.conform(v, "reply") }

func (s *Schema) conform(v any, path string) (_ any, err error) {
	switch s.kind {
	case "object":
		object, ok := v.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%s is not an object", path)
		}
		kept := make(map[string]any, len(s.properties))
		for _, p := range s.properties {
			if object[p.Name] == nil {
				return nil, fmt.Errorf("%s has no %q", path, p.Name)
			}
			if kept[p.Name], err = p.Schema.conform(object[p.Name], path+"."+p.Name); err != nil {
				return nil, err
			}
		}
		return kept, nil
	case "array":
		items, ok := v.([]any)
		if !ok || len(items) < s.min || len(items) > s.max {
			return nil, fmt.Errorf("%s is not a list of %d to %d items", path, s.min, s.max)
		}
		kept := make([]any, len(items))
		for i, item := range items {
			if kept[i], err = s.item.conform(item, path+"["+strconv.Itoa(i)+"]"); err != nil {
				return nil, err
			}
		}
		return kept, nil
	}
	text, isText := v.(string)
	if s.options == nil && isText {
		if s.isPlaceholder(text) {
			return nil, fmt.Errorf("%s repeats the form's placeholder; write your own words there", path)
		}
		return text, nil
	}
	number, isNumber := assay.Number(v)
	_, isBool := v.(bool)
	i := slices.IndexFunc(s.options, func(option any) bool {
		if word, ok := option.(string); ok {
			return strings.EqualFold(word, strings.TrimSpace(text)) && isText || v == any(json.Number(word))
		}
		n, _ := assay.Number(option)
		return isNumber && !isBool && n == number
	})
	if i < 0 {
		return nil, fmt.Errorf("%s is not %s", path, s)
	}
	return s.options[i], nil
}

// isPlaceholder reports whether free text is only the sketch, copied. A model
// that does that has not read the data, whatever verdict follows.
func (s *Schema) isPlaceholder(text string) bool {
	inner, bracketed := strings.CutPrefix(strings.TrimSpace(text), "<")
	// A short hint, such as "the answer", could be a model's own words.
	return (bracketed || strings.Count(s.hint, " ") >= 2) && strings.EqualFold(strings.TrimPrefix(strings.ToLower(strings.TrimSuffix(inner, ">")), "text: "), s.hint)
}
