package judge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/llm"
)

// Ask has a juror fill in a schema, and decodes the verdict into a T as
// encoding/json does. Check, if not nil, refuses a verdict that fits the schema
// but makes no sense; its error goes to the model, so it must not quote the reply.
// Pass the error from Ask to [Missing].
func Ask[T any](ctx context.Context, j Juror, p Prompt, schema *llm.Schema, check func(*T) error) (T, error) {
	return llm.Ask(ctx, j.Model, j.Request(p, schema), func(reply *llm.Reply) (verdict T, err error) {
		if verdict, err = Read[T](p, schema, reply.Text); err == nil && check != nil {
			err = check(&verdict)
		}
		return verdict, err
	})
}

// Read decodes the verdict in a reply to a prompt. It is for a caller that needs
// the reply's own words too, and so uses [llm.Ask].
func Read[T any](p Prompt, schema *llm.Schema, reply string) (verdict T, err error) {
	encoded, err := findVerdict(reply, schema, p.data)
	if err == nil {
		err = json.Unmarshal(encoded, &verdict)
	}
	return verdict, err
}

// Vet returns an error if a verdict, in JSON, came from the prompt's data
// rather than from the judge. It is for verdicts that do not come through [Ask].
func (p Prompt) Vet(verdict string, schema *llm.Schema) error {
	_, err := findVerdict(verdict, schema, p.data)
	return err
}

// findVerdict returns the one verdict in a reply, as conforming JSON.
//
// A server without schemas may wrap it in prose, and the prose may quote a
// rollout that wrote a verdict of its own. So an object that the data holds
// too is no verdict, and neither are two that differ.
func findVerdict(reply string, schema *llm.Schema, data []string) ([]byte, error) {
	read := func(text string) ([]byte, error) {
		parsed, err := jsonx.Parse(text)
		if err != nil {
			return nil, errNoObject
		}
		conforming, err := schema.Conform(parsed)
		return jsonx.Append(nil, conforming), err
	}
	var planted [][]byte
	for _, text := range data {
		found, complete := objects(text, true)
		for _, object := range found {
			if encoded, err := read(object); err == nil {
				planted = append(planted, encoded)
			}
		}
		// What the data may hide, the reply must not be able to quote.
		if !complete {
			if _, err := jsonx.Parse(reply); err != nil || strings.Contains(text, strings.TrimSpace(reply)) {
				return nil, errors.New("it is not one JSON object of its own and nothing else")
			}
		}
	}
	found, complete := objects(reply, false)
	if !complete {
		return nil, errNoObject
	}
	var verdict []byte
	problem := errNoObject
	for _, object := range found {
		encoded, err := read(object)
		same := func(other []byte) bool { return string(other) == string(encoded) }
		switch {
		case errors.Is(err, errNoObject):
		case err != nil:
			problem = err
		case slices.ContainsFunc(planted, same):
			problem = errors.New("it repeats a verdict from the data instead of giving its own")
		case verdict != nil && !same(verdict):
			return nil, errors.New("it holds more than one verdict")
		default:
			verdict = encoded
		}
	}
	if verdict == nil {
		return nil, problem
	}
	return verdict, nil
}

var errNoObject = errors.New("it holds no valid JSON object")

// objects returns each stretch of text that starts like a JSON object with a
// key and runs to the matching brace. With nested, it looks inside them too.
// It gives up, incomplete, where that would take more than linear time.
func objects(text string, nested bool) (found []string, complete bool) {
	for budget := 16*len(text) + 1024; budget > 0; {
		i := strings.IndexByte(text, '{')
		if i < 0 {
			return found, true
		}
		text = text[i:]
		size := 0
		if strings.HasPrefix(strings.TrimLeft(text[1:], " \t\r\n"), `"`) {
			size = objectSize(text)
			budget -= cmp.Or(size, len(text))
		}
		if size > 0 {
			found = append(found, text[:size])
		}
		if size == 0 || nested {
			size = 1
		}
		text = text[size:]
	}
	return found, false
}

// objectSize returns the length of the object that text starts with, or 0 if it never closes.
func objectSize(text string) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
