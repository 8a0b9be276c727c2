package jsonx

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Append appends v as standard JSON with sorted keys. It cannot fail: what
// JSON has no spelling for, such as NaN, becomes null.
func Append(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "null"...)
	case string:
		return AppendString(b, v)
	case bool:
		return strconv.AppendBool(b, v)
	case int:
		return strconv.AppendInt(b, int64(v), 10)
	case float64:
		return AppendFloat(b, v)
	case json.Number:
		if !IsNumber(string(v)) {
			return append(b, "null"...)
		}
		return append(b, v...)
	case []any:
		return AppendList(b, v, Append)
	case map[string]any:
		return AppendObject(b, v, Append)
	}
	encoded, err := json.Marshal(v)
	if err != nil {
		return append(b, "null"...)
	}
	return append(b, encoded...)
}

// AppendList appends a slice, writing items with appendItem.
func AppendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, item)
	}
	return append(b, ']')
}

// AppendObject appends a map with sorted keys, writing values with appendValue.
func AppendObject[V any](b []byte, object map[string]V, appendValue func([]byte, V) []byte) []byte {
	keys := make([]string, 0, 8)
	for key := range object {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	b = append(b, '{')
	for i, key := range keys {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(AppendString(b, key), ':')
		b = appendValue(b, object[key])
	}
	return append(b, '}')
}

// AppendFloat appends the shortest number that reads back as x.
func AppendFloat(b []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return append(b, "null"...)
	case size < 1<<53 && x == math.Trunc(x):
		return strconv.AppendInt(b, int64(x), 10)
	case size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(b, x, 'e', -1, 64)
	}
	return strconv.AppendFloat(b, x, 'f', -1, 64)
}

// AppendString appends s in quotes. Invalid UTF-8 becomes U+FFFD, and the
// characters that Python's splitlines takes for line ends are escaped.
func AppendString(b []byte, s string) []byte {
	return append(AppendEscaped(append(b, '"'), s), '"')
}

// AppendEscaped is like [AppendString] without the quotes.
func AppendEscaped(b []byte, s string) []byte {
	for {
		n := plainLen(s)
		b = appendPlain(b, s[:n])
		if n == len(s) {
			return b
		}
		if i := strings.IndexByte("\"\\\n\t\r", s[n]); i >= 0 {
			b = append(b, '\\', `"\ntr`[i])
		} else {
			b = appendEscape(b, rune(s[n]))
		}
		s = s[n+1:]
	}
}

func appendPlain(b []byte, s string) []byte {
	for {
		ascii := ASCIILen(s)
		if b, s = append(b, s[:ascii]...), s[ascii:]; s == "" {
			return b
		}
		for s != "" && s[0] >= utf8.RuneSelf {
			r, size := utf8.DecodeRuneInString(s)
			if s = s[size:]; r == '\u0085' || r == '\u2028' || r == '\u2029' {
				b = appendEscape(b, r)
			} else {
				b = utf8.AppendRune(b, r)
			}
		}
	}
}

// ASCIILen returns how many bytes at the start of s are ASCII.
func ASCIILen(s string) int {
	i := 0
	for i+32 <= len(s) && (word(s[i:])|word(s[i+8:])|word(s[i+16:])|word(s[i+24:]))&tops == 0 {
		i += 32
	}
	for i+8 <= len(s) && word(s[i:])&tops == 0 {
		i += 8
	}
	for i < len(s) && s[i] < utf8.RuneSelf {
		i++
	}
	return i
}

func appendEscape(b []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(b, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
