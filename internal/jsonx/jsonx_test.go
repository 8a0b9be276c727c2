package jsonx

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func standard(text string) (any, bool) {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	var v any
	valid := json.Valid([]byte(text)) && dec.Decode(&v) == nil
	return v, valid
}

// FuzzParse holds the strict parser, and Append, to encoding/json.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e+3,true,false,null],"b":{"c":"d"},"a":0}`, `[]`, `{}`, ` "x" `,
		`"tab\t quote\" slash\/ back\\ \u00e9 \ud83d\ude00 \u2028 long enough for words"`,
		`"lone \ud83d then \udc00\u0041"`, `"\\\\"`, `"\u+123"`, "\"raw\nline\"", `"open`,
		`"\n"`, `["a\n", "12345678\\", "1234567\"12345678\u00e9"]`, `"a\nlong run that never ends\`, "\"a\\n and then a raw\tone\"",
		`[1,]`, `[,1]`, `{"a":1,}`, `{,}`, `01`, `1.`, `-`, `1e`, `NaN`, `[1 2]`, `{"a" 1}`, "\x00", `1 1`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Options{Strict: true, MaxDepth: 10000}.Parse(text)
		want, valid := standard(text)
		if (err == nil) != valid {
			t.Fatalf("Parse(%q) error = %v, but valid = %v", text, err, valid)
		}
		if !valid || !utf8.ValidString(text) {
			return
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("Parse(%q) = %#v, want %#v", text, got, want)
		}
		if again, _ := standard(string(Append(nil, got))); !reflect.DeepEqual(again, want) {
			t.Fatalf("Append(%#v) reads back as %#v", got, again)
		}
	})
}

func TestPythonNumbers(t *testing.T) {
	got, err := Parse(`[NaN, Infinity, -Infinity]`)
	want := []any{json.Number("NaN"), json.Number("Infinity"), json.Number("-Infinity")}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestNestingLimit(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	if _, err := Parse(nested(DefaultMaxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	_, err := Parse(nested(DefaultMaxDepth + 1))
	if e, ok := errors.AsType[*Error](err); !ok || !e.TooDeep {
		t.Errorf("past the limit: %v", err)
	}
}

func TestAppendIsAlwaysValid(t *testing.T) {
	v := []any{math.NaN(), math.Inf(1), json.Number("NaN"), math.Copysign(0, -1), 1e-7, 0.25, "\xff\x01\u2028", []string{"a"}, make(chan int)}
	want := `[null,null,null,0,1e-07,0.25,"` + "\ufffd" + `\u0001\u2028",["a"],null]`
	if got := string(Append(nil, v)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
