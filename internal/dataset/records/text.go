package records

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	bom = "\uFEFF"
	// fence starts the lines around data that was copied from Markdown.
	fence = "```"
)

// decoded returns r as UTF-8, converted if it is UTF-16 or UTF-32.
func (s *Source) decoded(r *bufio.Reader) *bufio.Reader {
	var e encoding.Encoding
	// Text starts with ASCII often enough that a zero byte gives UTF-16 away.
	peeked, _ := r.Peek(2)
	switch head := string(peeked); {
	case startsWith(r, "\xff\xfe\x00\x00") || startsWith(r, "\x00\x00\xfe\xff"):
		e = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case head == "\xff\xfe" || head == "\xfe\xff":
		e = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case len(head) == 2 && (head[0] == 0) != (head[1] == 0):
		order := unicode.LittleEndian
		if head[0] == 0 {
			order = unicode.BigEndian
		}
		e = unicode.UTF16(order, unicode.IgnoreBOM)
		s.notef("read the text as UTF-16, though it has no byte order mark")
	default:
		return r
	}
	return bufio.NewReader(e.NewDecoder().Reader(r))
}

// withNewlines turns CRLF into LF. A lone CR becomes LF only if one ends the
// first line; in other files it is part of a cell's text.
func withNewlines(r *bufio.Reader) io.Reader {
	var firstEnd byte
	return readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		if firstEnd != 0 && bytes.IndexByte(p[:n], '\r') < 0 {
			return n, err
		}
		out := p[:0]
		for i, c := range p[:n] {
			if c == '\r' && (i+1 < n && p[i+1] == '\n' || i+1 == n && startsWith(r, "\n")) {
				continue
			}
			if firstEnd == 0 && (c == '\r' || c == '\n') {
				firstEnd = c
			}
			if c == '\r' && firstEnd == '\r' {
				c = '\n'
			}
			out = append(out, c)
		}
		return len(out), err
	})
}
