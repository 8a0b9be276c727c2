package store

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// identify returns a result's id as a string and its step as an int64, or nil
// for one that it lacks. It relies on their leading the line, as the engine
// writes it, since parsing the rest would cost more than storing it.
func identify(line []byte) (id, step any) {
	rest := bytes.TrimPrefix(line, []byte("{"))
	if value, ok := bytes.CutPrefix(rest, []byte(`"id":`)); ok {
		text, size := leadingString(value)
		if size == 0 {
			return nil, nil
		}
		id, rest = text, bytes.TrimPrefix(value[size:], []byte(","))
	}
	if value, ok := bytes.CutPrefix(rest, []byte(`"step":`)); ok {
		end := max(bytes.IndexAny(value, ",}"), 0)
		if n, err := strconv.ParseInt(string(value[:end]), 10, 64); err == nil {
			step = n
		}
	}
	return id, step
}

// leadingString decodes the JSON string that b starts with, and returns its
// size in b, which is 0 if there is none.
func leadingString(b []byte) (text string, size int) {
	if body, ok := bytes.CutPrefix(b, []byte(`"`)); ok {
		if end := bytes.IndexAny(body, `"\`); end >= 0 && body[end] == '"' {
			return string(body[:end]), end + 2
		}
		if d := json.NewDecoder(bytes.NewReader(b)); d.Decode(&text) == nil {
			return text, int(d.InputOffset())
		}
	}
	return "", 0
}
