package records

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"

	"github.com/assay/assay"
)

var testOptions = Options{MaxRowBytes: 100, MaxDepth: 5, Expects: func(name string) bool { return name == "a" || name == "b" }}

// describe prints each record after its line, and each rejected row's cause.
func describe(r io.Reader) (string, error) {
	s, err := New(r, testOptions)
	if err != nil {
		return "", err
	}
	defer s.Close()
	var rows []string
	for record, err := range s.All() {
		if rejected, ok := errors.AsType[*assay.RowError](err); ok {
			rows = append(rows, fmt.Sprint(rejected.Line, "!", rejected.Cause))
		} else if err != nil {
			return strings.Join(rows, " "), err
		} else {
			rows = append(rows, string(appendValue(fmt.Append(nil, record.Line), record.Fields)))
		}
	}
	return strings.Join(rows, " "), nil
}

type testCase struct{ name, text, want string }

// run reads each text whole and a byte at a time.
func run(t *testing.T, cases []testCase) {
	t.Helper()
	for _, tt := range cases {
		for _, r := range []io.Reader{strings.NewReader(tt.text), iotest.OneByteReader(strings.NewReader(tt.text))} {
			if got, err := describe(r); got != tt.want || err != nil {
				t.Errorf("%s:\n got %s, %v\nwant %s", tt.name, got, err, tt.want)
				break
			}
		}
	}
}

var huge = strings.Repeat("x", 300_000)

func TestJSON(t *testing.T) {
	run(t, []testCase{
		{"lines", "{\"a\":1}\n\n  \n{\"a\":NaN}", `1{"a":1} 4{"a":NaN}`},
		{"joined files", bom + "{\"a\":1}\n" + bom + "{\"a\":2}\n", `1{"a":1} 2{"a":2}`},
		{"concatenated", `{"a":1}{"a":2} {"a":3}`, `1{"a":1} 1{"a":2} 1{"a":3}`},
		{"pretty", "{\n  \"a\": [\n    {}\n  ]\n}\n{\n  \"a\": 2\n}\n", `1{"a":[{}]} 6{"a":2}`},
		{"pretty, not indented", "{\n\"a\": [\n{},\n{}\n]\n}", `1{"a":[{},{}]}`},
		{"wrapped by hand", "{\"a\":1}\n{\"a\":2,\n \"b\":3}", `1{"a":1} 2{"a":2,"b":3}`},
		{"array", "[\n {\"a\":\"]\\\\\"},\n {\"a\":\"\\\"}\"}\n]", `2{"a":"]\\"} 3{"a":"\"}"}`},
		{"two arrays", `[{"a":1}] [{"a":2}]`, `1{"a":1} 1{"a":2}`},
		{"groups", `{"groups": [{"a":1}, {"a":2}], "more": [{}]}`, `1{"a":1} 1{"a":2}`},
		{"another wrapper", `{"version": 1, "data": [{"a":1}]}`, `1{"a":1}`},
		{"a row, not a wrapper", `{"a": 1, "data": [{"a":1}]}`, `1{"a":1,"data":[{"a":1}]}`},
		{"fenced", "```json\n{\"a\":1}\n```\n", `2{"a":1}`},

		{"first line is text", "oops, a\"}\n{\"a\":1}", `1!invalid JSON 2{"a":1}`},
		{"first line opens an array", "[{\"a\":\"x\n{\"a\":1}\n", `1!invalid JSON 2{"a":1}`},
		{"Python", "{'a': 1}\n", `1!invalid JSON`},
		{"not objects", "{\"a\":1}\n[1,2]\n7\n{\"a\":2}", `1{"a":1} 2!not an object 3!not an object 4{"a":2}`},
		{"closed early", "{\"a\":1},\"b\":2}\n{\"a\":2}", `1!invalid JSON 2{"a":2}`},
		{"broken pretty object", "{\n  \"a\": \"x,\n  \"b\": {}\n}\n{\n  \"a\": 2\n}", `1!invalid JSON 5{"a":2}`},
		{"broken elements", `[{"a":1}, {"a":x}, null, {"a":2}]`, `1{"a":1} 1!invalid JSON 1!not an object 1{"a":2}`},
		{"element left open", "[\n  {\n    \"a\": [1\n  },\n  {\n    \"a\": 2\n  }\n]", `2!invalid JSON 5{"a":2}`},
		{"too deep", "{\"a\":[[[[[[]]]]]]}\n{\"a\":2}", `1!nested too deeply 2{"a":2}`},
		{"too large", `{"a":"` + huge + "\"}\n{\"a\":2}", `1!row too large 2{"a":2}`},
		{"too large an element", `[{"a":"x` + strings.Repeat(`\"`, 200_000) + `"},{"a":2}]`, `1!row too large 1{"a":2}`},
		{"Latin-1", "{\"a\":\"caf\xe9\"}\n{\"a\":2}", `1!not UTF-8 2{"a":2}`},
	})
}

func TestCutLineSparesItsNeighbours(t *testing.T) {
	const line = `{"a": ["x\"", {"b": 1}], "b": {}}`
	var cases []testCase
	for i := 1; i < len(line); i++ {
		cut := line[:i]
		cases = append(cases,
			testCase{cut + " first", cut + "\n{\"a\":1}\n{\"a\":2}\n", `1!invalid JSON 2{"a":1} 3{"a":2}`},
			testCase{cut + " second", "{\"a\":1}\n" + cut + "\n{\"a\":2}\n", `1{"a":1} 2!invalid JSON 3{"a":2}`})
	}
	run(t, cases)
}

func TestTables(t *testing.T) {
	const row = `{"a":"1","b":"2"}`
	run(t, []testCase{
		{"commas", "a,b\n1,2", "2" + row},
		{"semicolons", "a;b\n1,5;2\n", `2{"a":"1,5","b":"2"}`},
		{"tabs", "a\tb\n1\t2\n", "2" + row},
		{"pipes", "a|b\n1|2\n", "2" + row},
		{"separator line", "sep=:\na:b\n1:2\n", "3" + row},
		{"titles", "[draft] \"Run 7\", final\n\n,\na,\na,b\n1,2\n", "6" + row},
		{"title above unknown names", "Run 7\nx;y\n1;2\n", `3{"x":"1","y":"2"}`},
		{"blank rows", "a,b\n\n,\n \n1,2\n,\n", "5" + row},
		{"padded header", " a , b \n1,2\n", "2" + row},
		{"spaces after commas", "a, b\n1, \"2\"\n", "2" + row},
		{"repeated header", "a,b\n1,2\na,b\n1,2\n", "2" + row + " 4" + row},
		{"trailing separators", "a,b,,\n1,2,,\n1,2\n", "2" + row + " 3" + row},
		{"index and duplicates", ",a,a\n0,1,2\n", `2{"#1":"0","a#1":"1","a#2":"2"}`},
		{"quotes", "a,b\n\"x,\n\"\"y\"\"\",5\" \n1,2", `2{"a":"x,\n\"y\"","b":"5\" "} 4` + row},
		{"a CR that is text", "a,b\n\"x\ry\",2\n", `2{"a":"x\ry","b":"2"}`},
		{"unquoted TSV", "a\tb\n\"Hi\" I said\t{\"x\":1}\n", `2{"a":"\"Hi\" I said","b":"{\"x\":1}"}`},

		{"ragged", "a,b\n1\n1,2,\n1,2\n", "2!wrong number of cells 3!wrong number of cells 4" + row},
		{"quote never closed", "a,b\n\"x,2\n1,2\n", "2!unclosed quote 3" + row},
		{"quote closed by a later row", "a,b\n\"x,2\n1,\"2\"\n", "2!unclosed quote 3" + row},
		{"too large", "a,b\n1,\"" + huge + "\n\"\n1,2\n", "2!row too large 4" + row},
		{"Latin-1", "a,b\ncaf\xe9,2\n1,2\n", "2!not UTF-8 3" + row},
	})
}

func TestTablesAgreeWithEncodingCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringMatching(`[x",; \né]{0,6}x[x",; \né]{0,6}`)
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 1, 5).Draw(t, "rows")
		var b bytes.Buffer
		if err := csv.NewWriter(&b).WriteAll(slices.Concat([][]string{{"a", "b"}}, rows)); err != nil {
			t.Fatal(err)
		}
		s, err := New(&b, testOptions)
		if err != nil {
			t.Fatal(err)
		}
		var got [][]string
		for r, err := range s.All() {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, []string{r.Fields["a"].(string), r.Fields["b"].(string)})
		}
		if !slices.EqualFunc(got, rows, slices.Equal) {
			t.Fatalf("got %q", got)
		}
	})
}

func gzipped(text string) string {
	var b strings.Builder
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	w.Close()
	return b.String()
}

func TestRewrittenTextReadsTheSame(t *testing.T) {
	in := func(e encoding.Encoding) func(string) string {
		return func(s string) string {
			s, _ = e.NewEncoder().String(s)
			return s
		}
	}
	for name, rewrite := range map[string]func(string) string{
		"gzip":             gzipped,
		"BOM":              in(unicode.UTF8BOM),
		"UTF-16":           in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE, no BOM": in(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"UTF-32":           in(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
	} {
		run(t, []testCase{
			{name, rewrite("a,b\n\"é\n😀\",2\n1,2\n"), `2{"a":"é\n😀","b":"2"} 4{"a":"1","b":"2"}`},
			{name, rewrite("{\"a\":\"é\"}\n{\"a\":2}\n"), `1{"a":"é"} 2{"a":2}`},
		})
	}
}

func TestFatalErrorsNameTheCause(t *testing.T) {
	lines, table := gzipped(strings.Repeat("{\"a\":1}\n", 99)), gzipped("a,b\n1,2\n")
	for text, want := range map[string]string{
		"":                         "empty",
		bom + " \n\n":              "empty",
		"PK\x03\x04…":              "Excel",
		"\x80\x04\x95":             "pickle",
		"\x28\xb5\x2f\xfd":         "zstd",
		"\x89PNG\r\n\x1a\n\x00":    "binary",
		"PAR1\x15\x04":             "cut short",
		"a,b,caf\xe9\n1,2,3":       "UTF-8",
		`[{"a":1},{"a":2}`:         "never closes",
		lines[:len(lines)-10]:      "gzip data is cut short",
		lines[:5]:                  "gzip data is cut short",
		table[:len(table)-2]:       "gzip data is cut short",
		lines[:len(lines)-1] + "x": "gzip data is damaged",
	} {
		if _, err := describe(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
	if _, err := Open(t.TempDir(), testOptions); err == nil || !strings.Contains(err.Error(), "directory") {
		t.Errorf("a directory: got %v", err)
	}
}

func TestLargeRowIsNotHeld(t *testing.T) {
	r := strings.NewReader(`{"a":"` + strings.Repeat(huge, 100) + `"}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := describe(r)
	runtime.ReadMemStats(&after)
	if n := after.TotalAlloc - before.TotalAlloc; got != "1!row too large" || err != nil || n > 2<<20 {
		t.Errorf("got %s, %v, allocating %d bytes", got, err, n)
	}
}

func TestInfer(t *testing.T) {
	for cell, want := range map[string]string{
		" ":                        `null`,
		" 1.50 ":                   `1.50`,
		"025":                      `"025"`,
		"TRUE":                     `true`,
		`{"x": [1]}`:               `{"x":[1]}`,
		`['a\'b', "it's\n\xe9\\"]`: `["a'b","it's\né\\"]`,
		`[{'x': None, 'y': True}]`: `[{"x":null,"y":true}]`,
		"['a' 'b'\n 'c']":          `["a","b","c"]`,
		"[1.  0.5 nan]":            `[1,0.5,NaN]`,
		"['a' ... 'z']":            `"['a' ... 'z']"`,
		"['a', 'b":                 `"['a', 'b"`,
		"[x]":                      `"[x]"`,
	} {
		if got := string(appendValue(nil, Infer(cell, 0))); got != want {
			t.Errorf("%s: got %s, want %s", cell, got, want)
		}
	}
}
