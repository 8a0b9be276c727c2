package steps

import (
	"slices"
	"testing"
)

// Each step is written as what its span covers, then its premise.
var solutions = map[string][]string{
	`{"steps": [{"text": "é\n1", "premise": "p"}, {"Text": "b", "premise": "NULL"}, "b", " "]}`: {`é\n1|p`, "b|", "b|"},
	"<think>é</think>```json\n{\"steps\": [{\"step\": \"a\", \"visual_premise\": \"\"}]}\n```":  {"a|"},
	"{\"steps\": [\"a\"]}\nSo it is 9.": {`{"steps": ["a"]}|`, "So it is 9.|"},
	`{"steps": [7]}`:                    {`{"steps": [7]}|`},
	"Well.\r\nStep 1: a\r\n**Premise:** p\r\n\r\nmore\r\n**Step 2** b\r\n": {"Well.\r\nStep 1: a\r\n**Premise:** p\r\n\r\nmore|p", "**Step 2** b|"},
	"1. 三\n2) b\n3.5 is no marker":                                         {"1. 三|", "2) b\n3.5 is no marker|"},
	"a\nb\n\n c":                                                           {"a\nb|", "c|"},
	"a\npremise: p\nb\nPremise: none.":                                     {"a\npremise: p|p", "b\nPremise: none.|"},
	"a\nb\nc\nd\nPremise: p":                                               {"a|", "b|", "c\nd\nPremise: p|p"},
	`{"steps": []}`:                                                        nil,
	"<think>a\nb":                                                          nil,
	" \n":                                                                  nil,
}

func TestParse(t *testing.T) {
	for text, want := range solutions {
		var got []string
		for _, s := range parse(text, 3).steps {
			got = append(got, string([]rune(text)[s.start:s.end])+"|"+s.premise)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: %q, want %q", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range solutions {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		number(text)
		steps, at := parse(text, 4).steps, 0
		for _, s := range steps {
			if len(steps) > 4 || s.text == "" || s.start < at || s.end < s.start || s.end > len([]rune(text)) {
				t.Fatalf("%+v", steps)
			}
			at = s.end
		}
	})
}
