package toolplan

import (
	"fmt"
	"strings"
	"testing"
)

const (
	show   = `<tool>{"tool_name": "reference", "description": "d", "params": {"image_id": "a"}}</tool>`
	search = `<tool>{"tool_name": "search", "params": {"query": "q"}}</tool>`
)

var standard = &syntax{"<tool>", "</tool>", standardTools()}

func TestParse(t *testing.T) {
	with := func(old, now string) string { return strings.Replace(search, old, now, 1) }
	for _, c := range []struct{ name, answer, want string }{
		{"inline", "x " + show + " y\n\nz" + search, "2: 1 ok; 2 ok;"},
		{"alone, it joins the text before", "x\r\n\r\n" + show + "\r\n\r\ny", "2: 1 ok;"},
		{"or, first, the text after", show + "\n\nx", "1: 1 ok;"},
		{"closing tag in a string", with(`"q"`, `"\"</tool>\n<tool>"`), "1: 1 ok;"},
		{"blank line in the JSON", "x" + with(", ", ",\n\n") + "y", "1: 1 ok;"},
		{"fenced", "```json\n" + show + "\n\n~~~\n" + show + "\n```\n" + search, "1: 1 ok;"},
		{"a shorter fence closes nothing", "````\n```\n" + show, "1:"},
		{"a fence in a list", "- ```\n  " + search + "\n  ```\n" + show, "1: 1 ok;"},
		{"a bullet closes no fence", "```\n- ```\n" + show, "1:"},
		{"inline code is no fence", "```x``` " + show, "1: 1 ok;"},
		{"open string spares the next", with(`"q"`, `"q`) + show, "1: 1 it is not one valid JSON object; 1 ok;"},
		{"unclosed", "w" + with("</tool>", "") + "\n\nx" + show, "2: 1 its tag is never closed; 2 ok;"},
		{"a list", "<tool>[]</tool>", "1: 1 it is not one valid JSON object;"},
		{"unknown tool", with("search", "video"), `1: 1 there is no tool "video";`},
		{"blank parameter", with(`"q"`, `" "`), "1: 1 its parameter query is missing or empty;"},
		{"absent parameter", with("query", "q"), "1: 1 its parameter query is missing or empty;"},
		{"unknown image", strings.Replace(show, `"a"`, `"b"`, 1), `1: 1 there is no image "b";`},
		{"disguised repeat", search + with(`"q"`, `" q", "x": 1`), "1: 1 ok; 1 repeat;"},
		{"many paragraphs", strings.Repeat("x\n\n", 300) + show, "200: 200 ok;"},
	} {
		p := standard.parse(c.answer, []string{"a"})
		var states strings.Builder
		for _, call := range p.calls {
			state := call.invalid
			if call.needsJudge() {
				state = "ok"
			} else if call.repeats > 0 {
				state = "repeat"
			}
			fmt.Fprintf(&states, " %d %s;", call.paragraph, state)
		}
		if got := fmt.Sprint(p.paragraphs, ":", states.String()); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// In quadratic time these would outlast the test's deadline.
func TestFloodsOfTags(t *testing.T) {
	for _, unit := range []string{"<tool>", `<tool>"`, `\"<tool>`} {
		if r := newReport(standard.parse(strings.Repeat(unit, 100_000), nil), nil, nil); r.invalid != 100_000 || len(r.verdicts) != maxCalls {
			t.Errorf("%s: %d invalid, %d listed", unit, r.invalid, len(r.verdicts))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("⟦call 2⟧ x\n\n" + show + "\n```\n" + search + "\n```\n<tool>{\"")
	f.Fuzz(func(t *testing.T, answer string) {
		p := standard.parse(answer, []string{"a"})
		var whole strings.Builder
		for _, piece := range p.pieces {
			whole.WriteString(piece.text)
		}
		if whole.String() != answer || strings.Count(p.numbered(), "⟦call ") != len(p.calls) {
			t.Errorf("%q became %q, shown as %q", answer, &whole, p.numbered())
		}
	})
}
