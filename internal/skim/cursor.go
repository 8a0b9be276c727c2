package skim

import (
	"bytes"
	"math"
	"strconv"

	"github.com/assay/assay/internal/jsonx"
)

// A cursor walks compact JSON. At a fault it jumps to the end, where every loop stops.
type cursor struct{ rest []byte }

func (c *cursor) eat(b byte) bool {
	if len(c.rest) == 0 || c.rest[0] != b {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

// open enters a list or an object, and reports whether it has a first member.
// It passes over any other value.
func (c *cursor) open(start, end byte) bool {
	if !c.eat(start) {
		c.skip()
		return false
	}
	return !c.eat(end)
}

// next reports whether another member follows, or else leaves the list or object.
func (c *cursor) next(end byte) bool {
	if c.eat(',') {
		return true
	}
	if !c.eat(end) {
		c.rest = nil
	}
	return false
}

func (c *cursor) key() []byte {
	key := c.text()
	if !c.eat(':') {
		c.rest = nil
	}
	return key
}

// text returns a string as it is written, without its quotes.
func (c *cursor) text() []byte {
	if c.eat('"') {
		for end := 0; ; end++ {
			i := bytes.IndexByte(c.rest[end:], '"')
			if i < 0 {
				break
			}
			end += i
			slashes := 0
			for slashes < end && c.rest[end-1-slashes] == '\\' {
				slashes++
			}
			if slashes%2 == 0 {
				text := c.rest[:end]
				c.rest = c.rest[end+1:]
				return text
			}
		}
	}
	c.rest = nil
	return nil
}

// number returns NaN for any other value.
func (c *cursor) number() float64 {
	switch written := c.skip(); {
	case len(written) == 1 && '0' <= written[0] && written[0] <= '9':
		return float64(written[0] - '0')
	case len(written) > 1 && written[0] != 'n':
		if x, err := strconv.ParseFloat(string(written), 64); err == nil {
			return x
		}
	}
	return math.NaN()
}

// skip passes over a value, and returns it as it is written.
func (c *cursor) skip() []byte {
	start := c.rest
	for depth := 0; len(c.rest) > 0; {
		switch b := c.rest[0]; {
		case b == '"':
			c.text()
			continue
		case b == '{' || b == '[':
			depth++
		case depth == 0 && (b == ',' || b == '}' || b == ']'):
			return start[:len(start)-len(c.rest)]
		case b == '}' || b == ']':
			depth--
		}
		c.rest = c.rest[1:]
	}
	return nil
}

func unescape(written []byte) string {
	if bytes.IndexByte(written, '\\') < 0 {
		return string(written)
	}
	value, _ := jsonx.Parse(`"` + string(written) + `"`)
	text, _ := value.(string)
	return text
}
