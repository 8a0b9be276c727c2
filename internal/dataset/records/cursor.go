package records

import (
	"bytes"
	"io"
)

// eof is what a cursor sees past the end of its text.
const eof = -1

// A cursor moves through text, holding the row it is in so that a reader can
// take the row whole or go back in it. A row over the limit is not held.
type cursor struct {
	r     io.Reader
	err   error // that ended r
	limit int

	buf     []byte
	start   int // of the row in buf, or of what is left of it
	pos     int
	line    int // that start is on
	dropped int // bytes of the row that are no longer in buf
}

func newCursor(r io.Reader, limit int) *cursor {
	return &cursor{r: r, limit: limit, line: 1, buf: make([]byte, 0, 128<<10)}
}

// cursorOver returns a cursor over text that is already in memory.
func cursorOver(text []byte) *cursor {
	return &cursor{err: io.EOF, limit: len(text), line: 1, buf: text}
}

// failure returns the error that cut the text short, or else otherwise.
func (c *cursor) failure(otherwise error) error {
	if c.err != nil && c.err != io.EOF { //nolint:errorlint // readers return io.EOF itself
		return c.err
	}
	return otherwise
}

// fill reads more text, and reports false if there is none.
func (c *cursor) fill() bool {
	for c.err == nil {
		if len(c.buf) == cap(c.buf) {
			c.makeRoom()
		}
		var n int
		n, c.err = c.r.Read(c.buf[len(c.buf):cap(c.buf)])
		if c.buf = c.buf[:len(c.buf)+n]; n > 0 {
			return true
		}
	}
	return false
}

func (c *cursor) makeRoom() {
	if size := c.size(); size > c.limit {
		escaped := c.escaped()
		c.begin()
		c.dropped = size
		if escaped { // keep the backslash, so that the answer stays the same
			c.start--
			c.dropped--
		}
	}
	kept, room := c.buf[c.start:], c.buf[:0]
	if len(kept) > cap(c.buf)/2 {
		size := 2 * len(kept)
		if size >= c.limit/4 {
			// One step to just past the limit, where the row is let go, saves
			// the largest copies. Memory that is never written costs nothing.
			size = max(min(c.limit, 8*len(kept)), len(kept)) + sampleBytes
		}
		room = make([]byte, 0, size)
	}
	room = append(room, kept...)
	c.buf, c.pos, c.start = room, c.pos-c.start, 0
}

// begin starts a row at the cursor and returns its line.
func (c *cursor) begin() int {
	c.line, c.start, c.dropped = c.lineNow(), c.pos, 0
	return c.line
}

func (c *cursor) lineNow() int { return c.line + bytes.Count(c.buf[c.start:c.pos], []byte{'\n'}) }

// size returns how far into the row the cursor is.
func (c *cursor) size() int { return c.dropped + c.pos - c.start }

// row returns the row up to the cursor, or false if that is over the limit.
func (c *cursor) row() (string, bool) {
	if c.size() > c.limit {
		return "", false
	}
	return string(c.buf[c.start:c.pos]), true
}

// backTo returns to an earlier size, unless the row is over the limit.
func (c *cursor) backTo(size int) {
	if c.size() <= c.limit {
		c.pos = c.start + size
	}
}

// at returns the byte i places ahead, or eof.
func (c *cursor) at(i int) int {
	for c.pos+i >= len(c.buf) {
		if !c.fill() {
			return eof
		}
	}
	return int(c.buf[c.pos+i])
}

// escaped reports whether an odd number of backslashes precedes the cursor.
func (c *cursor) escaped() bool {
	i := c.pos
	for i > c.start && c.buf[i-1] == '\\' {
		i--
	}
	return (c.pos-i)%2 == 1
}

// has reports whether s stands i places ahead.
func (c *cursor) has(i int, s string) bool {
	for k := range len(s) {
		if c.at(i+k) != int(s[k]) {
			return false
		}
	}
	return true
}

// past returns the first place, from i places ahead, with a byte not in set.
// It gives up after a long way, since all that it looks at must be held.
func (c *cursor) past(i int, set string) int {
	for i < sampleBytes && isIn(c.at(i), set) {
		i++
	}
	return i
}

func isIn(b int, set string) bool {
	for i := range len(set) {
		if b == int(set[i]) {
			return true
		}
	}
	return false
}

// lineAt returns up to n bytes of the line that starts i places ahead. They
// are valid until the cursor is next used.
func (c *cursor) lineAt(i, n int) []byte {
	end := i
	for end < i+n && c.at(end) != eof && c.at(end) != '\n' {
		end++
	}
	if end == i {
		return nil
	}
	return c.buf[c.pos+i : c.pos+end]
}

// skipTo moves to the next a or b and returns which it is, or eof. It is
// fastest when a comes first.
func (c *cursor) skipTo(a, b byte) int {
	for c.pos < len(c.buf) || c.fill() {
		// A short reach keeps the search for a from passing many a b.
		text := c.buf[c.pos:min(c.pos+1024, len(c.buf))]
		n := bytes.IndexByte(text, a)
		if n < 0 {
			n = len(text)
		}
		if i := bytes.IndexByte(text[:n], b); i >= 0 {
			n = i
		}
		if c.pos += n; n < len(text) {
			return int(text[n])
		}
	}
	return eof
}

// skipLine moves to the end of the line, before its newline.
func (c *cursor) skipLine() { c.skipTo('\n', '\n') }

// skipBlankLines also passes a byte order mark, which joining files leaves
// at the start of any line.
func (c *cursor) skipBlankLines() {
	for {
		c.begin()
		switch i := c.past(0, " \t"); {
		case c.has(0, bom):
			c.pos += len(bom)
		case c.at(i) == '\n':
			c.pos += i + 1
		case c.at(i) == eof && i > 0:
			c.pos += i
		default:
			return
		}
	}
}
