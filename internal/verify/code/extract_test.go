package code

import (
	"strings"
	"testing"
)

// fenced lets a test write its fences with acute accents.
var fenced = strings.NewReplacer("´´´", "```").Replace

func TestExtract(t *testing.T) {
	for reply, want := range map[string]string{
		"a = 1":                        "a = 1",
		"\n<answer>\na = 1\n</answer>": "a = 1\n",
		"´´´a = 1´´´":                  "a = 1",
		"´´´python\na\n´´´\n´´´py\nb\n´´´":                 "b\n",
		"´´´Python3\r\na\r\n´´´\r\n":                       "a\r\n",
		"´´´python\na\n´´´\nIt prints:\n´´´\n7\n´´´":       "a\n",
		"´´´\na\n´´´\n´´´bash\npython x.py\n´´´":           "a\n",
		"1. Code:\n   ´´´python\n   if a:\n     b\n   ´´´": "if a:\n  b\n",
		"<answer>´´´python\na\n´´´</answer>":               "a\n",
		"Here: ´´´python\na\nb´´´":                         "a\nb\n",
		"´´´python title=x.py\na\n":                        "a\n",
		"´´´`python\n'''\n´´´\n'''\n´´´`":                  "'''\n```\n'''\n",
		"´´´python\na # see ´´´\nb\n´´´":                   "a # see ```\nb\n",
		"~~~python\na\n~~~":                                "a\n",
	} {
		if got := Extract(fenced(reply), python); got != want {
			t.Errorf("%q: got %q, want %q", fenced(reply), got, want)
		}
	}
}

func FuzzExtract(f *testing.F) {
	f.Add("```python\na\n```")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Extract(text, python); len(got) > len(text) {
			t.Errorf("%q is longer than %q", got, text)
		}
		if !strings.ContainsAny(text, "`~") {
			if got := Extract("Try:\n```py\n"+text+"\n```\nDone.", python); got != text+"\n" {
				t.Errorf("%q became %q", text, got)
			}
		}
	})
}

func TestFirstDifference(t *testing.T) {
	for pair, want := range map[[2]string]int{
		{"1 2\n", " 1\t2 \r\n\n\n"}: 0, {"", "\n"}: 0,
		{"1 2", "1\n2"}: 1, {"1\n\n2", "1\n2"}: 2, {"1", "1\n2"}: 2, {"1.0", "1"}: 1, {"YES", "yes"}: 1,
	} {
		if got, _, _ := firstDifference(pair[0], pair[1]); got != want {
			t.Errorf("%q: got line %d, want %d", pair, got, want)
		}
	}
}
