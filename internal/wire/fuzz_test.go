package wire

import (
	"bytes"
	"testing"
)

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"line": 7, "error": "a: b"}`))
	f.Add([]byte(`{"id":"q","step":3,"rollouts":[{"reward":1.5,"advantage":-0.1,"kept":true,"scores":{"a":{"value":null,"error":"x: y"},` +
		`"b":{"value":1,"evidence":{"n":1e400},"spans":[{"start":0,"end":2,"value":1}]}}}]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		result, err := Decode(line)
		if err != nil {
			return
		}
		written := Append(nil, result)
		if again, err := Decode(written); err != nil || !bytes.Equal(Append(nil, again), written) {
			t.Errorf("%s reads back as %s, %v", written, Append(nil, again), err)
		}
	})
}
