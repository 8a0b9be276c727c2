package records

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/jsonx"
)

var pythonWords = map[string]string{
	"None": "null", "True": "true", "False": "false",
	"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity",
}

// pythonToJSON respells the repr of a list or dict, which is what pandas
// writes into a cell. It supplies the commas that a NumPy array's repr leaves
// out. Given anything else, it returns text that is not JSON.
func pythonToJSON(repr string) string {
	var out []byte
	afterValue := false
	for s := repr; ; {
		if s = strings.TrimLeft(s, jsonSpace); s == "" {
			return string(out)
		}
		if afterValue && !isIn(int(s[0]), ",:]}") {
			out = append(out, ',')
		}
		afterValue = !isIn(int(s[0]), ",:[{")
		switch s[0] {
		case ',', ':', '[', '{', ']', '}':
			out, s = append(out, s[0]), s[1:]
		case '\'', '"':
			text, rest, ok := cutPythonString(s)
			// Adjacent strings with no space between are a quote gone wrong.
			if !ok || rest == "" || !isIn(int(rest[0]), ",:]}"+jsonSpace) {
				return ""
			}
			out, s = jsonx.AppendString(out, text), rest
		default:
			end := strings.IndexAny(s, ",:]}"+jsonSpace)
			if end < 0 {
				return ""
			}
			word, ok := pythonWords[s[:end]]
			if !ok {
				word = strings.TrimSuffix(s[:end], ".") // NumPy writes 1.0 as "1."
			}
			out, s = append(out, word...), s[end:]
		}
	}
}

// cutPythonString reads the string literal that starts s.
func cutPythonString(s string) (text, rest string, ok bool) {
	quote := s[0]
	var b []byte
	for s = s[1:]; s != "" && s[0] != quote; {
		// The escapes that repr writes are Go's too, but for a lone surrogate.
		r, _, tail, err := strconv.UnquoteChar(s, quote)
		if err != nil {
			if len(s) < 6 || !strings.HasPrefix(s, `\ud`) {
				return "", "", false
			}
			r, tail = utf8.RuneError, s[6:]
		}
		b, s = utf8.AppendRune(b, r), tail
	}
	rest, ok = strings.CutPrefix(s, string(quote))
	return string(b), rest, ok
}
