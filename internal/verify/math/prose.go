package math

import (
	"cmp"
	"strings"
	"unicode"
)

// A run is a stretch of mathematics within prose: a delimited formula, a
// number, or plain text such as "3*pi/4 + exp(2)".
type run struct {
	start, end int
	// substantial is false for a lone letter, which may be only a name.
	substantial bool
}

// findRuns returns the runs in a text, or in its first sentence.
func findRuns(text string, firstSentence bool) []run {
	s := runScanner{text: text}
	for at := 0; at < len(text); {
		kind, size := nextPiece(text, at)
		if kind == stop && firstSentence {
			break
		}
		s.add(kind, at, at+size)
		at += size
	}
	s.finish()
	return s.runs
}

// sentenceEnd returns where the first sentence ends, given its runs.
func sentenceEnd(text string, runs []run) int {
	at := 0
	if len(runs) > 0 {
		at = runs[len(runs)-1].end
	}
	for at < len(text) {
		kind, size := nextPiece(text, at)
		if kind == stop {
			break
		}
		at += size
	}
	return at
}

// hasProse reports whether a text has words or sentences outside its formulas.
func hasProse(text string) bool {
	for at := 0; at < len(text); {
		kind, size := nextPiece(text, at)
		if at += size; kind == word || kind == stop && at < len(text) {
			return true
		}
	}
	return false
}

// A runScanner joins pieces into runs.
type runScanner struct {
	text string
	runs []run

	open    bool
	current run   // up to the last piece that can end a run
	last    piece // the last piece that was not blank
	lastEnd int
	depth   int
	// outside is current as it stood before the outermost open bracket, and
	// bracket is where that bracket ends.
	outside run
	bracket int
}

func (s *runScanner) add(kind piece, start, end int) {
	if kind == blank {
		return
	}
	if s.open && !s.continues(kind, start, end) {
		// "10+John's age" is not 10.
		if kind == word && s.last == operator && s.lastEnd == start && oneOf("+^=", s.text[start-1:start]) {
			s.current.end = end
		}
		s.finish()
	}
	if !s.open {
		if !s.starts(kind, start, end) {
			return
		}
		s.open, s.current, s.depth = true, run{start: start, end: start}, 0
	}
	switch kind {
	case opener:
		if s.depth++; s.depth == 1 {
			s.outside, s.bracket = s.current, end
		}
	case closer:
		s.depth--
		s.current.end = end
	case digits, formula, letter, suffix:
		named := kind == letter || kind == formula && len(strings.Trim(s.text[start:end], `$\()[] `)) == 1 && strings.IndexFunc(s.text[start:end], unicode.IsDigit) < 0
		s.current.substantial = s.current.substantial || !named || s.current.end > s.current.start && s.last == operator || s.last == function
		s.current.end = end
	}
	s.last, s.lastEnd = kind, end
}

func (s *runScanner) starts(kind piece, start, end int) bool {
	s.last = blank
	if kind == operator {
		// A sign touches its number; a bullet or a dash does not.
		sign := s.text[start:end]
		if oneOf("-−+–－|", sign) {
			return !startsWith(s.text[end:], isSpace) && !endsWith(s.text[:start], isLetter)
		}
		// "≠ 9" does not say 9. A ">" may only start a quotation.
		return oneOf("±≠≤≥<", cmp.Or(operatorCommands[strings.TrimPrefix(sign, `\`)], sign))
	}
	return kind == digits || kind == formula || kind == letter || kind == function || kind == opener
}

func (s *runScanner) continues(kind piece, start, end int) bool {
	switch kind {
	case stop, word:
		return false
	case comma, closer:
		return s.depth > 0
	case operator, suffix:
		return true
	}
	if s.last == operator || s.last == function || s.last == opener || s.last == comma || s.lastEnd == start {
		return true
	}
	// Two operands with a space between them.
	switch previous, next := s.text[:s.lastEnd], s.text[start:end]; {
	case kind == digits && s.last == digits:
		return len(next) >= 3 && span(next, isDigit) == 3 || strings.HasPrefix(s.text[end:], "/")
	case kind == digits:
		return strings.HasSuffix(previous, " x") || s.last == formula && endsWith(previous, isLetter)
	case kind == opener:
		return s.last == closer || s.last == letter && strings.HasSuffix(previous, "U")
	case kind == formula:
		return !isDelimited(next) && !strings.HasSuffix(previous, "$")
	}
	return !strings.Contains(s.text[s.lastEnd-1:start], "$")
}

func (s *runScanner) finish() {
	if !s.open {
		return
	}
	s.open = false
	inside := run{start: s.bracket, end: s.current.end, substantial: s.current.substantial}
	if s.depth > 0 {
		// A bracket that prose goes on in, as in "18 (9 each)", is an aside.
		s.current = s.outside
	}
	if s.current.end > s.current.start {
		s.runs = append(s.runs, s.current)
	} else if s.depth > 0 && inside.end > inside.start {
		s.runs = append(s.runs, inside)
	}
}

func isDelimited(s string) bool {
	return strings.HasPrefix(s, "$") || strings.HasPrefix(s, `\(`) || strings.HasPrefix(s, `\[`)
}
