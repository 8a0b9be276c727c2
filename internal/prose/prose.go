// Package prose shortens and formats text, for people at a terminal and for prompts.
package prose

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// width is the column at which lines wrap.
const width = 80

// Wrap returns text as lines that follow a prefix and hang below its end.
func Wrap(prefix, text string) string {
	var b strings.Builder
	b.WriteString(prefix)
	indent := utf8.RuneCountInString(prefix)
	column := indent
	for word := range strings.FieldsSeq(Printable(text)) {
		switch size := utf8.RuneCountInString(word); {
		case column == indent:
			column += size
		case column+1+size > width:
			b.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent + size
		default:
			b.WriteByte(' ')
			column += 1 + size
		}
		b.WriteString(word)
	}
	return b.String() + "\n"
}

// Printable replaces control characters, so that text from a file cannot
// move the cursor or retitle the window.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || r == '\r':
			return ' '
		case unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// OneLine returns text with each run of white space as one space, and none at its ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Number returns a count with its thousands separated, as in 65,536.
func Number(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count returns a count of things, as in "1 group" or "2 groups".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// LastLine returns the end of a program's complaint, where the cause usually is.
func LastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
