package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

type sample struct {
	Name  string   `key:"name" required:"" help:"What it is called."`
	Shape string   `key:"shape" default:"flat" enum:"flat,round"`
	Max   int      `key:"max" default:"8" min:"1"`
	Rate  *float64 `key:"rate" max:"1"`
	On    bool     `key:"enabled"`
	Tags  []string `key:"tags"`
	Extra any      `key:"extra"`
}

func decode(text string) (s sample, err error) {
	n, err := Parse([]byte(text))
	if err == nil {
		err = n.Decode(&s)
	}
	return s, err
}

func TestSpellingsAgree(t *testing.T) {
	want := sample{Name: "007", Shape: "round", Max: 1000, Rate: new(0.001), On: true, Tags: []string{"a"},
		Extra: map[string]any{"n": json.Number("1e-3"), "s": "1e-3", "l": []any{true, nil}}}
	block := "name: 007\nshape: Round\nmax: 1_000\nrate: 1e-3\nenabled: yes\ntags: a\nextra:\n  n: 1e-3 # it's small\n  s: '1e-3'\n  l: [true, ~]\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(block)
	for name, text := range map[string]string{
		"block":    block,
		"windows":  "\ufeff" + strings.ReplaceAll(block, "\n", "\r\n"),
		"utf-16":   utf16,
		"document": "%YAML 1.2\n---\n" + block + "...\n",
		"merged":   "<<: {max: 3, name: &n '007'}\n" + strings.Replace(block, "name: 007\n", "", 1),
		"json":     "{\n\t\"name\": \"007\", \"shape\": \"round\", \"max\": 1e3, \"rate\": 0.001, \"enabled\": true,\n\t\"tags\": [\"a\"], \"extra\": {\"n\": 1e-3, \"s\": \"1e-3\", \"l\": [true, null]}}",
	} {
		if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if got, _ := decode("name: a\nmax:"); !reflect.DeepEqual(got, sample{Name: "a", Shape: "flat", Max: 8}) {
		t.Errorf("defaults: %+v", got)
	}
}

func TestErrorsHaveALine(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("name: &a0 [x, x, x, x]\n")
	for i := range 12 {
		fmt.Fprintf(&bomb, "k%d: &a%d [*a%d, *a%[3]d, *a%[3]d, *a%[3]d]\n", i, i+1, i)
	}
	for text, want := range map[string]string{
		"name: a\nmxa: 3":           `2 mxa: unknown key; did you mean "max"?`,
		"name: a\nmax_tokens: 3":    `2 max_tokens: unknown key; did you mean "max"?`,
		"max: 3":                    "1 name: required. What it is called.",
		"name: a\nshape: rond":      `2 shape: unknown value "rond"; did you mean "round"?`,
		"name: a\nmax: 0":           "2 max: 0 is below the least allowed, 1",
		"name: a\nmax: 1.5":         `2 max: found "1.5", want a whole number`,
		"name: a\nrate: 0,5":        `2 rate: found "0,5", want a number`,
		"name: a\nrate: .nan":       `2 rate: found ".nan", want a number`,
		"name: a\nenabled: 2":       `2 enabled: found "2", want true or false`,
		"name: [a]":                 "1 name: found a list, want text",
		"name: a\ntags:\n- a\n- {}": "4 tags[1]: found a mapping",
		"name: a\nname: b":          "2 ",
		"name: a\n\n  max: [":       "not valid YAML",
		"tags:\n\t- a":              "indented with a tab",
		"name:\u00a0a\nmax: 3":      "has a no-break space",
		"name: a\n---\nname: b":     "3 a second YAML document",
		"name: !done":               "",
		"name: *a":                  "1 name: no anchor &a",
		"name: &a [*a]":             "nested deeper than 200",
		"- a":                       "1 found a list, want keys and values",
		bomb.String():               "more than 100000 values",

		"name: " + strings.Repeat("[", 100_000): "nested deeper than 200",
		strings.Repeat(" ", MaxBytes+1):         "1 larger than the limit of 1 MiB",
	} {
		_, err := decode(text)
		if e, ok := errors.AsType[*Error](err); !ok || e.Line == 0 || !strings.Contains(fmt.Sprint(e.Line, " ", e), want) {
			t.Errorf("%.40q: got %.200v, want %q", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("name: &a x\ntags: [*a]\nextra: {a: [1, !!str 2], <<: {b: c}}\n")
	f.Add(`{"name": "a", "max": 1e3}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := decode(text); err != nil && !errors.As(err, new(*Error)) {
			t.Errorf("an error without a place: %v", err)
		}
	})
}
