// Package jsonx reads and writes the JSON that trainers really produce.
//
// It differs from encoding/json in three ways. It accepts Python's NaN,
// Infinity and -Infinity. It limits nesting. And a string without escapes
// shares the input's memory, which makes it several times faster on rollouts.
//
// Values are nil, bool, string, [json.Number], []any and map[string]any.
package jsonx

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// DefaultMaxDepth is the nesting that [Parse] allows.
const DefaultMaxDepth = 200

// Options adjust parsing. The zero value is what [Parse] uses.
type Options struct {
	// MaxDepth limits the nesting of arrays and objects; 0 means DefaultMaxDepth.
	MaxDepth int
	// Strict refuses NaN and Infinity, as RFC 8259 does.
	Strict bool
	// Reserve, if not nil, is told about how many bytes the values take beyond
	// the text, a megabyte at a time. Its error ends the parse, and is returned.
	Reserve func(bytes int) error
}

// An Error says where and why text is not JSON.
type Error struct {
	// Offset counts bytes from the start of the text.
	Offset int
	// TooDeep reports that the nesting limit, not the syntax, was at fault.
	TooDeep bool
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("%s at byte %d", e.Problem, e.Offset+1) }

// Parse reads one JSON value that fills the text. Of duplicate keys the last
// counts, and a lone surrogate becomes U+FFFD. An error is an [*Error].
func Parse(text string) (any, error) { return Options{}.Parse(text) }

// Parse is like the package's [Parse], with options.
func (o Options) Parse(text string) (any, error) {
	if o.MaxDepth == 0 {
		o.MaxDepth = DefaultMaxDepth
	}
	p := parser{Options: o, text: text}
	v, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if p.peek(); p.pos < len(text) {
		return nil, p.expected("the end of the value")
	}
	return v, nil
}

type parser struct {
	Options
	text string
	pos  int
	owed int // bytes not yet reserved
}

// What Go takes for any value, and more for a small map.
const valueBytes, objectBytes = 48, 320

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.pos < len(p.text); p.pos++ {
		if c := p.text[p.pos]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *parser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.pos++
	return true
}

func (p *parser) word(w string) bool {
	if !strings.HasPrefix(p.text[p.pos:], w) {
		return false
	}
	p.pos += len(w)
	return true
}

func (p *parser) expected(want string) error {
	if p.pos >= len(p.text) {
		return &Error{Offset: len(p.text), Problem: "expected " + want + " but the text ends"}
	}
	r, _ := utf8.DecodeRuneInString(p.text[p.pos:])
	return &Error{Offset: p.pos, Problem: fmt.Sprintf("expected %s but found %q", want, r)}
}

func (p *parser) value(depth int) (any, error) {
	if p.owed += valueBytes; p.owed >= 1<<20 && p.Reserve != nil {
		if err := p.Reserve(p.owed); err != nil {
			return nil, err
		}
		p.owed = 0
	}
	switch c := p.peek(); {
	case c == '"':
		return p.quoted()
	case (c == '{' || c == '[') && depth >= p.MaxDepth:
		return nil, &Error{Offset: p.pos, TooDeep: true, Problem: fmt.Sprintf("nested deeper than %d levels", p.MaxDepth)}
	case c == '{':
		return p.object(depth + 1)
	case c == '[':
		return p.array(depth + 1)
	case p.word("true"):
		return true, nil
	case p.word("false"):
		return false, nil
	case p.word("null"):
		return nil, nil
	}
	start := p.pos
	p.pos += numberLen(p.text[start:])
	if p.pos > start || !p.Strict && (p.word("NaN") || p.word("Infinity") || p.word("-Infinity")) {
		return json.Number(p.text[start:p.pos]), nil
	}
	return nil, p.expected("a value")
}

func (p *parser) object(depth int) (any, error) {
	p.pos, p.owed = p.pos+1, p.owed+objectBytes
	object := map[string]any{}
	for first := true; !p.accept('}'); first = false {
		if !first && !p.accept(',') {
			return nil, p.expected("',' or '}'")
		}
		if p.peek() != '"' {
			return nil, p.expected("a key in double quotes")
		}
		key, err := p.quoted()
		if err != nil {
			return nil, err
		}
		if !p.accept(':') {
			return nil, p.expected("':'")
		}
		if object[key], err = p.value(depth); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func (p *parser) array(depth int) (any, error) {
	p.pos++
	var small [16]any
	items := small[:0]
	for !p.accept(']') {
		if len(items) > 0 && !p.accept(',') {
			return nil, p.expected("',' or ']'")
		}
		item, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return append(make([]any, 0, len(items)), items...), nil
}

// IsNumber reports whether s is a number in standard JSON.
func IsNumber(s string) bool { return s != "" && numberLen(s) == len(s) }

// numberLen returns the length of the JSON number that starts s, or 0.
func numberLen(s string) int {
	digitsFrom := func(i int) int {
		for i < len(s) && '0' <= s[i] && s[i] <= '9' {
			i++
		}
		return i
	}
	start := 0
	if strings.HasPrefix(s, "-") {
		start = 1
	}
	end := digitsFrom(start)
	if end == start {
		return 0
	}
	if s[start] == '0' {
		end = start + 1
	}
	if end < len(s) && s[end] == '.' && digitsFrom(end+1) > end+1 {
		end = digitsFrom(end + 1)
	}
	if end < len(s) && s[end]|0x20 == 'e' {
		i := end + 1
		if i < len(s) && (s[i] == '+' || s[i] == '-') {
			i++
		}
		if digitsFrom(i) > i {
			end = digitsFrom(i)
		}
	}
	return end
}

func (p *parser) quoted() (string, error) {
	p.pos++
	rest := p.text[p.pos:]
	n := plainLen(rest)
	if n < len(rest) && rest[n] == '"' {
		p.pos += n + 1
		return rest[:n], nil
	}
	return p.unescape(n + restLen(rest[n:]))
}

// unescape reads the rest of a string, which takes size bytes of the text.
// LaTeX has an escape every dozen bytes, so the loop calls nothing for the usual ones.
func (p *parser) unescape(size int) (string, error) {
	s := p.text[p.pos:]
	out, n := make([]byte, size+8), 0
	for {
		for len(s) >= 8 {
			w := word(s)
			binary.LittleEndian.PutUint64(out[n:], w)
			if hits := notPlain(w); hits != 0 {
				plain := bits.TrailingZeros64(hits) / 8
				s, n = s[plain:], n+plain
				break
			}
			s, n = s[8:], n+8
		}
		if len(s) >= 2 && s[0] == '\\' && escaped[s[1]] != 0 {
			out[n] = escaped[s[1]]
			s, n = s[2:], n+1
			continue
		}
		plain := copy(out[n:], s[:plainLen(s)])
		n, p.pos = n+plain, len(p.text)-len(s)+plain
		if p.word(`"`) {
			return unsafe.String(&out[0], n), nil // out is never written again
		}
		if !p.word(`\`) {
			return "", p.expected("a closing quote")
		}
		r, ok := p.escape()
		if !ok {
			return "", p.expected(`an escape such as \n, or \\ for a backslash,`)
		}
		s, n = p.text[p.pos:], n+utf8.EncodeRune(out[n:], r)
	}
}

// escaped has what each character stands for after a backslash, or 0.
var escaped = [256]byte{'n': '\n', '\\': '\\', '"': '"', '/': '/', 't': '\t', 'r': '\r', 'b': '\b', 'f': '\f'}

// restLen returns how far it is to the quote that ends a string.
func restLen(s string) int {
	for end := 0; ; end++ {
		i := strings.IndexByte(s[end:], '"')
		if i < 0 {
			return len(s)
		}
		end += i
		if backslashes := end - len(strings.TrimRight(s[:end], `\`)); backslashes%2 == 0 {
			return end
		}
	}
}

// escape reads what follows a backslash.
func (p *parser) escape() (rune, bool) {
	if p.pos == len(p.text) {
		return 0, false
	}
	if c := escaped[p.text[p.pos]]; c != 0 {
		p.pos++
		return rune(c), true
	}
	r, ok := codeUnit(p.text[p.pos:])
	if !ok {
		return 0, false
	}
	p.pos += len("u0000")
	if rest, ok := strings.CutPrefix(p.text[p.pos:], `\`); ok && utf16.IsSurrogate(r) {
		low, _ := codeUnit(rest)
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			p.pos += len(`\u0000`)
			return pair, true
		}
	}
	return r, true
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 5 || s[0] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(s[1:5], 16, 16)
	return rune(n), err == nil
}

// plainLen returns the length of the start of s that holds no quote,
// backslash or control character. It tests eight bytes at a time.
func plainLen(s string) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		if hits := notPlain(word(s[i:])); hits != 0 {
			return i + bits.TrailingZeros64(hits)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// notPlain is 0 if a word has no quote, backslash or control character. Otherwise
// its lowest bit is in the first of them.
func notPlain(w uint64) uint64 {
	// A byte's top bit survives when the byte is ASCII and a subtraction borrows.
	return ((w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) &^ w & tops
}

// The lowest and the highest bit of each byte of a word.
const ones, tops = 0x0101010101010101, 0x8080808080808080

// word returns the first eight bytes, for testing all at once.
func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
