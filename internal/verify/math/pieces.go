package math

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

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
	afterNumber, beforeNumber := endsWith(strings.TrimSuffix(before, " "), isDigit), startsWith(strings.TrimPrefix(after, " "), isDigit)
	switch {
	case afterNumber && beforeNumber && (lower == "plus" || lower == "times"):
		return operator, n
	case lower == "pi" || operatorWords[lower] == "∞":
		return formula, n
	case lower == "sqrt" || operatorWords[lower] == "-" && beforeNumber,
		listed(functions, letters) && (strings.HasPrefix(after, "(") || n <= 3 && letters != "max" && letters != "min" && letters != "sec" && startsOperand(after)):
		return function, n
	case afterNumber &&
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
	case r == '√' || r == '∛' || r == '负':
		return function, size
	case strings.ContainsRune("°％℃万亿"+superscripts+subscripts, r):
		return suffix, size
	case r == 'π' || r == '∞' || r == '∅' || r == 'ℝ' || unicode.IsNumber(r):
		return formula, size
	case unicode.Is(unicode.Greek, r):
		return letter, size
	case unicode.IsSpace(r) || unicode.Is(unicode.Sc, r):
		return blank, size
	case unicode.Is(unicode.Sm, r) && r != '→' || r == '·' || c == "–" || r == '－':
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
	case strings.HasPrefix(rest, "<b>"):
		return blank, len("<b>")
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
