package jsonx

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ParseLiteral is like [Options.Parse], but also reads a list or dict as
// Python or NumPy prints it, which is what pandas writes into a cell.
// An error says why the text is not JSON.
func (o Options) ParseLiteral(text string) (any, error) {
	v, err := o.Parse(text)
	if err == nil {
		return v, nil
	}
	if v, pythonErr := o.Parse(pythonToJSON(text)); pythonErr == nil {
		return v, nil
	}
	return nil, err
}

const (
	space = " \t\r\n"
	// afterItem has the marks that can follow a value.
	afterItem = ",:]})"
)

// NumPy wraps the values inside a list or dict, as in array([1], dtype=int32)
// and np.float64(1.5).
var (
	wrapperStart = regexp.MustCompile(`^(array|np\.\w+)\(`)
	wrapperEnd   = regexp.MustCompile(`^(,\s*dtype=[\w'<>|]+)?\)`)
)

var pythonWords = map[string]string{
	"None": "null", "True": "true", "False": "false",
	"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity",
}

// pythonToJSON respells the repr of a list or dict. It supplies the commas
// that a NumPy array's repr leaves out. Given anything else, it returns text
// that is not JSON.
func pythonToJSON(repr string) string {
	var out []byte
	afterValue, wrappers := false, 0
	for s := repr; ; {
		if s = strings.TrimLeft(s, space); s == "" {
			return string(out)
		}
		if start := wrapperStart.FindString(s); start != "" {
			s, wrappers = s[len(start):], wrappers+1
			continue
		}
		if wrappers > 0 {
			if end := wrapperEnd.FindString(s); end != "" {
				s, wrappers = s[len(end):], wrappers-1
				continue
			}
		}
		if afterValue && !startsWithAny(s, afterItem) {
			out = append(out, ',')
		}
		afterValue = !startsWithAny(s, ",:[{")
		switch s[0] {
		case ',', ':', '[', '{', ']', '}':
			out, s = append(out, s[0]), s[1:]
		case '\'', '"':
			text, rest, ok := cutPythonString(s)
			// Adjacent strings with no space between are a quote gone wrong.
			if !ok || !startsWithAny(rest, afterItem+space) {
				return ""
			}
			out, s = AppendString(out, text), rest
		default:
			end := strings.IndexAny(s, afterItem+space)
			if end <= 0 {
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

func startsWithAny(s, marks string) bool { return s != "" && strings.IndexByte(marks, s[0]) >= 0 }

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
