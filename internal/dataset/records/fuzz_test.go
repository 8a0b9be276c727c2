package records

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay"
)

// Whatever the bytes, lines never go back, a fatal error comes last, and a record survives the spill.
func FuzzSource(f *testing.F) {
	for _, seed := range []string{
		"{\"a\":1}\n{\"a\":[\n{\"a\":NaN}", "[\n {\"a\":\"]\\\\\"},\n null\n]", `{"groups": [{"a":1}], "more": 1}`, `{"data": [{"a":1}]}`,
		"Title\n\na,b,a\n\"x,\n\"\"y\",2,\n\"open\n", "sep=;\ra;b\r1;2\r", "1\t\"text\n2\tmore", "\xff\xfea\x00,\x00b\x00\n\x001\x00,\x002\x00",
		gzipped("a\tb\n1\t2\n"), "PAR1\x00\x00\x00\x00PAR1", "```json\n{\"a\":1}\n```",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, headless bool) {
		opts := testOptions
		opts.Headless = headless
		s, err := New(strings.NewReader(text), opts)
		if err != nil {
			return
		}
		defer s.Close()
		last, ended := 1, false
		for r, err := range s.All() {
			if ended {
				t.Fatal("reading went on after a fatal error")
			}
			if rejected, ok := errors.AsType[*assay.RowError](err); ok {
				r.Line = rejected.Line
			} else if ended = err != nil; ended {
				continue
			} else if back, err := Decode(r.Line, string(r.Encode(nil))); err != nil || !reflect.DeepEqual(back.Fields, r.Fields) {
				t.Errorf("%q came back as %q, %v", r.Fields, back.Fields, err)
			}
			if r.Line < last {
				t.Errorf("line %d follows line %d", r.Line, last)
			}
			last = r.Line
		}
	})
}
