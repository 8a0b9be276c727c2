package math

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A run is a stretch of mathematics within prose: a delimited formula, a
// number, or plain text such as "3*pi/4 + exp(2)".
type run struct {
	start, end int
	// substantial is false for a lone letter, which may be only a name.
	substantial bool
}

// A piece is the unit in which prose is scanned.
type piece uint8

const (
	blank    piece = iota // white space and markup
	stop                  // the end of a sentence or line
	word                  // also punctuation that is not mathematics
	digits                // a number
	formula               // delimited, or a LaTeX command with its arguments
	letter                // a variable
	function              // a name that needs an operand after it
	operator              // an operator that needs an operand on both sides
	suffix                // %, °, a unit: continues the operand before it
	opener
	closer
	comma
)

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
		isSign := sign == "-" || sign == "−" || sign == "+" || sign == "–"
		return sign == "±" || sign == "|" || isSign && !startsWith(s.text[end:], isSpace) && !endsWith(s.text[:start], isLetter)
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

// nextPiece classifies what starts at an offset, and returns its length.
func nextPiece(text string, at int) (piece, int) {
	rest := text[at:]
	switch c := rest[0]; {
	case c == '\n':
		return stop, 1
	case isSpace(c) || c == '`' || c == '"':
		return blank, 1
	case isDigit(c) || c == '.' && startsWith(rest[1:], isDigit) && !endsWith(text[:at], isLetter):
		return digits, numberSpan(rest)
	case isLetter(c):
		return letterPiece(text, at)
	case c == '$':
		if n := dollarFormula(text, at); n > 0 {
			return formula, n
		}
		return blank, 1
	case c == '\\':
		return commandPiece(rest)
	case c >= utf8.RuneSelf:
		return runePiece(rest)
	}
	return punctuationPiece(text, at)
}

// numberSpan returns the length of a number with its inner marks: 1,000.5e3 or 4:30.
func numberSpan(s string) int {
	n := 0
	for n < len(s) && (isDigit(s[n]) || (s[n] == '.' || s[n] == ',' || s[n] == ':') && startsWith(s[n+1:], isDigit)) {
		n++
	}
	return n + exponentLen(s[n:])
}

func letterPiece(text string, at int) (piece, int) {
	n := span(text[at:], isLetter)
	before, letters, after := text[:at], text[at:at+n], text[at+n:]
	touches := func(c byte) bool { return isDigit(c) || strings.IndexByte("+*/^=_", c) >= 0 }
	if n == 1 {
		next := strings.TrimLeft(after, " ")
		switch {
		case strings.HasPrefix(strings.ToLower(after[:min(len(after), 2)]), ".m"):
			return suffix, 3
		case strings.HasSuffix(before, "'") || strings.HasSuffix(before, "’"),
			letters[0] <= 'Z' && startsWith(after, isDigit) && !endsWith(before, touches),
			(letters == "a" || letters == "A" || letters == "I") && (span(next, isLetter) > 1 || strings.HasPrefix(next, "'")):
			return word, n + span(after, isAlphanumeric)
		}
		return letter, n
	}
	lower := letters
	if letters[0] <= 'Z' {
		lower = strings.ToLower(letters)
	}
	switch {
	case lower == "pi" || operatorWords[lower] == "∞":
		return formula, n
	case lower == "sqrt" || lower == "negative" && startsWith(strings.TrimLeft(after, " "), isDigit),
		listed(functions, letters) && (strings.HasPrefix(after, "(") || n <= 3 && letters != "max" && letters != "min" && letters != "sec" && startsOperand(after)):
		return function, n
	case endsWith(strings.TrimSuffix(before, " "), isDigit) &&
		(listed(units, lower) || scaleWords[lower] > 0 || operatorWords[lower] == "%" || operatorWords[lower] == "°" || lower == "squared" || lower == "factorial"):
		return suffix, n
	case n <= 3 && !listed(shortWords, lower) && !listed(operatorWords, lower) &&
		(endsWith(before, touches) && !strings.HasSuffix(before, "**") || startsWith(after, func(c byte) bool { return c == '^' }) ||
			strings.IndexAny(strings.TrimLeft(after[:min(len(after), 3)], " "), "+=") == 0):
		return letter, n
	}
	// Digits inside a name, as in H2O, are not numbers.
	return word, n + span(after, isAlphanumeric)
}

// formulaReach is how far a formula's closing delimiter is looked for. It is
// short enough that a text full of unclosed ones is still read quickly.
const formulaReach = 2 << 10

// closedBy returns the length of the formula that s starts with, or 0. It
// gives up at the next opening delimiter.
func closedBy(s, opening, closing string) int {
	window := s[len(opening):min(len(s), formulaReach)]
	if i := strings.Index(window, opening); i >= 0 && opening != closing {
		window = window[:i]
	}
	if i := strings.Index(window, closing); i >= 0 {
		return len(opening) + i + len(closing)
	}
	return 0
}

// dollarFormula returns the length of the formula that a dollar sign opens,
// or 0 if the sign is money.
func dollarFormula(text string, at int) int {
	rest := text[at:]
	if strings.HasPrefix(rest, "$$") {
		return closedBy(rest, "$$", "$$")
	}
	end := 1
	for ; end < min(len(rest), formulaReach) && rest[end] != '$' && rest[end] != '\n'; end++ {
		if rest[end] == '\\' {
			end++
		}
	}
	if end >= len(rest) || rest[end] != '$' || endsWith(text[:at], isDigit) || startsWith(rest[end+1:], isDigit) {
		return 0
	}
	inside := rest[1:end]
	if startsWith(inside, isDigit) && !strings.Contains(inside, `\`) && endsWith(inside, isSpace) && strings.ContainsAny(inside, "aeiou=") {
		return 0
	}
	return end + 1
}

func commandPiece(s string) (piece, int) {
	for _, pair := range [][2]string{{`\(`, `\)`}, {`\[`, `\]`}, {`\begin{`, `\end{`}} {
		if !strings.HasPrefix(s, pair[0]) {
			continue
		}
		if n := closedBy(s, pair[0], pair[1]); n > 0 && pair[1] == `\end{` {
			return formula, min(len(s), n+span(s[n:], func(c byte) bool { return isLetter(c) || c == '*' })+1)
		} else if n > 0 {
			return formula, n
		}
	}
	n := 1 + span(s[1:], isLetter)
	name := s[1:n]
	switch op := operatorCommands[name]; {
	case strings.HasPrefix(s, `\{`):
		return opener, 2
	case strings.HasPrefix(s, `\}`):
		return closer, 2
	case strings.HasPrefix(s, `\%`):
		return suffix, 2
	case name == "":
		return blank, min(len(s), 2)
	case op == "°":
		return suffix, n
	case oneOf("*/±∓≤≥<>≠≈∈∪∩∖", op):
		return operator, n
	case listed(functions, name), name == "left", name == "right":
		return function, n
	}
	for {
		window := s[n:min(len(s), n+formulaReach/8)]
		_, rest, ok := braced(window)
		if !ok {
			return formula, n
		}
		n += len(window) - len(rest)
	}
}

func runePiece(s string) (piece, int) {
	r, size := utf8.DecodeRuneInString(s)
	switch c := s[:size]; {
	case strings.ContainsRune("。！？；", r):
		return stop, size
	case r == '，' || r == '、':
		return comma, size
	case r == '（':
		return opener, size
	case r == '）':
		return closer, size
	case r == '√' || r == '∛':
		return function, size
	case strings.ContainsRune("°％℃万亿"+superscripts+subscripts, r):
		return suffix, size
	case r == 'π' || r == '∞' || r == '∅' || r == 'ℝ' || unicode.IsNumber(r):
		return formula, size
	case unicode.Is(unicode.Greek, r):
		return letter, size
	case unicode.IsSpace(r) || unicode.Is(unicode.Sc, r):
		return blank, size
	case unicode.Is(unicode.Sm, r) && r != '→' || r == '·' || c == "–":
		return operator, size
	}
	return word, size
}

func punctuationPiece(text string, at int) (piece, int) {
	rest := text[at:]
	if n := calculatorNote(rest); n > 0 {
		return blank, n
	}
	switch c := rest[0]; {
	case strings.HasPrefix(rest, "<|") || strings.HasPrefix(rest, "</"):
		// A special token or a closing tag.
		return stop, 2 + span(rest[2:], func(c byte) bool { return isLetter(c) || c == '_' || c == '|' || c == '>' })
	case strings.HasPrefix(rest, "**"):
		before := strings.TrimRight(text[:at], " ")
		if isPower(len(before) < at, rest[2:]) && endsWith(before, func(c byte) bool { return isDigit(c) || c == ')' || isLetter(c) && len(lastWord(before)) == 1 }) {
			return operator, 2
		}
		return blank, 2
	case strings.HasPrefix(rest, "!="):
		return operator, 2
	case c == '!' && strings.IndexAny(strings.TrimLeft(rest[1:min(len(rest), 4)], " "), "/*+)=") == 0, c == '%':
		return suffix, 1
	case c == '.' || c == '!' || c == '?':
		return stop, 1
	case c == '(' || c == '[' || c == '{':
		return opener, 1
	case c == ')' || c == ']' || c == '}':
		return closer, 1
	case c == ',':
		return comma, 1
	case c == '|' && endsWith(text[:at], func(c byte) bool { return isDigit(c) || isLetter(c) || c == ')' }):
		return suffix, 1
	case strings.IndexByte("+-*/^_=<>|", c) >= 0:
		return operator, 1
	}
	return word, 1
}

// Words that may come between the alternatives of a hedge.
var hedges = table(`or maybe perhaps possibly else even it could be is rather`)

// joinRuns returns run i together with the neighbours that make a list with it.
func joinRuns(text string, runs []run, i int) candidate {
	joiner := func(left, right run) string {
		gap := strings.Trim(text[left.end:right.start], " *$\"")
		switch {
		case len(gap) > 40:
			return ""
		case gap == "," || gap == ";" || gap == "and" || gap == ", and" || gap == "，" || gap == "、" || gap == "和":
			return ", "
		case gap == "或" || gap == "或者":
			return " or "
		}
		// "8 apples, or maybe 9"
		words := proseWords(gap)
		at := slices.IndexFunc(words, func(w string) bool { return w == "or" || w == "maybe" || w == "perhaps" || w == "possibly" })
		if at < 0 || at > 1 || strings.Contains(gap, "\n") || slices.ContainsFunc(words[at:], func(w string) bool { return !listed(hedges, w) }) {
			return ""
		}
		return " or "
	}
	first, last := i, i
	for first > 0 && i-first < maxLength && joiner(runs[first-1], runs[first]) != "" {
		first--
	}
	for last+1 < len(runs) && last-i < maxLength && joiner(runs[last], runs[last+1]) != "" {
		last++
	}
	c := candidate{text: text[runs[first].start:runs[first].end], end: runs[last].end}
	if first < last {
		parts := []string{c.text}
		for k := first + 1; k <= last; k++ {
			parts = append(parts, joiner(runs[k-1], runs[k]), text[runs[k].start:runs[k].end])
		}
		c.text = strings.Join(parts, "")
	}
	// "not 9" and "more than 9" do not say 9.
	if word := lastWord(text[:runs[first].start]); word == "not" || word == "than" || word == "except" || word == "t" {
		c.text = "not " + c.text
	}
	return c
}
