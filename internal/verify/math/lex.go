package math

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A token is the smallest part of an answer, with LaTeX, Unicode and plain
// spellings made one: \le, ≤ and <= are all the operator "≤".
type token struct {
	kind   tokenKind
	spaced bool // white space comes before it
	inText bool // it stands in \text or the like
	text   string
}

type tokenKind uint8

const (
	endToken      tokenKind = iota
	numberToken             // digits, with "." and "e" but no separators
	letterToken             // one variable or constant
	wordToken               // in lower case
	functionToken           // a key of functions
	operatorToken           // also brackets: "⦃" is \{, and "{" only groups
	beginToken              // \begin, with the environment's name
)

// commas says what a comma between digits may mean, besides separating items.
type commas uint8

const (
	groupThousands commas = iota // 6,250
	separateOnly
	markDecimals // 6,250 and also 1,22
)

type lexer struct {
	rest   string
	commas commas
	tokens []token
	spaced bool
	// braces holds, for each open brace, whether it began a text command.
	braces []bool
	inText int
	// brackets counts the open round, square and set brackets.
	brackets int
}

func lex(s string, c commas) []token {
	l := lexer{commas: c, tokens: make([]token, 0, min(len(s), 32)+1)}
	l.read(strings.Map(narrow, undoubled(s)))
	// What ends a sentence is no part of the answer.
	for len(l.tokens) > 0 && l.last().isAny(".", ",", ";", "row") {
		l.tokens = l.tokens[:len(l.tokens)-1]
	}
	return l.tokens
}

// read adds the tokens of s, and then returns to the text that it interrupted.
func (l *lexer) read(s string) {
	interrupted := l.rest
	for l.rest = s; l.rest != ""; {
		switch c := l.rest[0]; {
		case len(l.tokens) > maxLength:
			// Only characters such as ½, which make several tokens each, get this far.
			l.emit(operatorToken, l.take(len(l.rest)))
		case isSpace(c) || c == '~':
			l.spaced, l.rest = true, l.rest[1:]
		case isDigit(c) || c == '.' && startsWith(l.rest[1:], isDigit):
			l.number()
		case isLetter(c):
			l.letters()
		case c == '\\':
			l.command()
		case c < utf8.RuneSelf:
			l.punctuation()
		default:
			l.unicode()
		}
	}
	l.rest = interrupted
}

// narrow returns the ASCII form of a full-width character. The comma stays,
// since it never groups thousands.
func narrow(r rune) rune {
	if '！' <= r && r <= '～' && r != '，' {
		return r - '！' + '!'
	}
	return r
}

// undoubled repairs text whose backslashes were escaped once too often. Such
// text has no single backslash, which tells it from a matrix's row breaks.
func undoubled(s string) string {
	if !strings.Contains(s, `\\`) || strings.Contains(strings.ReplaceAll(s, `\\`, ""), `\`) {
		return s
	}
	return strings.ReplaceAll(s, `\\`, `\`)
}

func (t token) is(operator string) bool { return t.kind == operatorToken && t.text == operator }

func (t token) isAny(operators ...string) bool {
	return t.kind == operatorToken && slices.Contains(operators, t.text)
}

func (t token) isWordIn(words map[string]string) bool {
	return t.kind == wordToken && listed(words, t.text)
}

// nesting returns 1 for a token that opens a bracket and −1 for one that closes it.
func (t token) nesting() int {
	switch {
	case t.kind == beginToken || t.isAny("(", "[", "{", "⦃", "⟨", "⌊", "⌈"):
		return 1
	case t.isAny(")", "]", "}", "⦄", "⟩", "⌋", "⌉", "end"):
		return -1
	}
	return 0
}

func (l *lexer) last() token {
	if len(l.tokens) == 0 {
		return token{}
	}
	return l.tokens[len(l.tokens)-1]
}

func (l *lexer) emit(kind tokenKind, text string) {
	l.tokens = append(l.tokens, token{kind: kind, text: text, spaced: l.spaced, inText: l.inText > 0})
	l.spaced = false
}

func (l *lexer) operators(texts ...string) {
	for _, text := range texts {
		switch text {
		case "(", "[", "⦃", "⟨":
			l.brackets++
		case ")", "]", "⦄", "⟩":
			l.brackets--
			// A full stop may have strayed inside the last bracket.
			if l.last().is(".") {
				l.tokens = l.tokens[:len(l.tokens)-1]
			}
		}
		l.emit(operatorToken, text)
	}
}

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest = l.rest[n:]
	return taken
}

func (l *lexer) accept(prefix string) (ok bool) {
	l.rest, ok = strings.CutPrefix(l.rest, prefix)
	return ok
}

func (l *lexer) skipSpace() {
	if n := span(l.rest, isSpace); n > 0 {
		l.spaced, l.rest = true, l.rest[n:]
	}
}

var digraphs = map[string]string{"<=": "≤", ">=": "≥", "!=": "≠", "==": "=", ":=": "=", "<>": "≠", "=>": "⇒", "+-": "±", "~=": "≈"}

func (l *lexer) punctuation() {
	if l.accept("+/-") {
		l.operators("±")
		return
	}
	if l.accept("...") {
		l.operators("…")
		return
	}
	// 5!=120 is a factorial, and x+-1 a sum.
	if op, ok := digraphs[l.rest[:min(2, len(l.rest))]]; ok &&
		(op != "≠" || l.spaced || l.last().kind != numberToken) && (op != "±" || len(l.rest) > 2 && l.rest[2] == ' ') {
		l.take(2)
		l.operators(op)
		return
	}
	if n := calculatorNote(l.rest); n > 0 {
		l.take(n)
		return
	}
	if l.accept("**") {
		if l.last().endsOperand() && isPower(l.spaced, l.rest) {
			l.operators("^")
		}
		return
	}
	switch c := l.take(1); c {
	case "$", "`", `"`:
	case "{":
		if !l.accept("}") {
			l.braces = append(l.braces, false)
			l.operators(c)
		}
	case "}":
		l.closeBrace()
	default:
		l.operators(c)
	}
}

func (t token) endsOperand() bool {
	return t.kind == numberToken || t.kind == letterToken || t.nesting() < 0
}

// isPower tells Python's ** from Markdown's, given what follows it: a power
// has an operand there, and space on both sides or on neither.
func isPower(spaced bool, rest string) bool {
	operand := strings.TrimLeft(rest, " ")
	return spaced == (len(operand) < len(rest)) && startsWith(operand, func(c byte) bool {
		return isDigit(c) || isLetter(c) || c == '(' || c == '-'
	})
}

// calculatorNote returns the length of the <<2*3=6>> that s starts with, or 0.
func calculatorNote(s string) int {
	if !strings.HasPrefix(s, "<<") {
		return 0
	}
	if i := strings.Index(s[:min(len(s), 100)], ">>"); i >= 0 {
		return i + 2
	}
	return 0
}

func (l *lexer) closeBrace() {
	wasText := false
	if n := len(l.braces); n > 0 {
		wasText, l.braces = l.braces[n-1], l.braces[:n-1]
	}
	if wasText {
		l.inText--
	} else {
		l.operators("}")
	}
}

func (l *lexer) letters() {
	afterValue := l.last().endsOperand()
	run := l.take(span(l.rest, isLetter))
	lower := strings.ToLower(run)
	switch {
	case len(run) == 1:
		l.letter(run)
	case listed(pythonModules, run) && startsWith(strings.TrimPrefix(l.rest, "."), isLetter):
		l.take(1)
	case lower == "pi" || listed(letterCommands, run) && len(run) > 3:
		l.emit(letterToken, letterCommands[lower])
	case listed(operatorWords, lower):
		l.operators(operatorWords[lower])
	case (lower == "min" || lower == "sec") && afterValue && !startsOperand(l.rest):
		l.emit(wordToken, lower+"s")
	case listed(functions, run) && (l.inText == 0 || startsOperand(strings.TrimPrefix(l.rest, "}"))):
		l.emit(functionToken, functions[run])
	case l.inText > 0 || afterValue && listed(units, lower) && (l.spaced || lower != "am" && lower != "pm"),
		l.last().kind == numberToken && !l.spaced && isOrdinal(run):
		l.emit(wordToken, lower)
	default:
		l.product(run)
	}
}

func isOrdinal(s string) bool { return s == "st" || s == "nd" || s == "rd" || s == "th" }

func startsOperand(s string) bool {
	return startsWith(strings.TrimLeft(s, " "), func(c byte) bool {
		return isDigit(c) || isLetter(c) || strings.IndexByte(`(\{^_`, c) >= 0
	})
}

func (l *lexer) letter(c string) {
	next := strings.TrimLeft(l.rest, " ")
	between := l.last().kind == numberToken && l.spaced && len(next) < len(l.rest)
	switch lower := strings.ToLower(c); {
	case (lower == "a" || lower == "p") && (l.accept(".m") || l.accept(".M")):
		l.emit(wordToken, lower+"m")
	case lower == "x" && (between && startsWith(next, isDigit) || l.last().kind == numberToken && strings.HasPrefix(l.rest, "10^")):
		l.operators("*")
	case c == "o" && l.last().is("^"):
		l.operators("°")
	case c == "U" && l.last().isAny(")", "]", "⦄") && strings.IndexAny(next, `([\{`) == 0:
		l.operators("∪")
	case c == "a" && len(next) < len(l.rest) && looksLikeWord(next[:span(next, isLetter)]) && !listed(shortWords, next[:span(next, isLetter)]):
		l.emit(wordToken, c)
	default:
		l.emit(letterToken, c)
	}
}

// product reads letters that are a word, or else variables side by side,
// perhaps after a function as in "sinx".
func (l *lexer) product(run string) {
	for _, n := range []int{3, 2} {
		if len(run) == n+1 && listed(functions, run[:n]) && oneOf("xyzabAB", run[n:]) {
			l.emit(functionToken, functions[run[:n]])
			l.emit(letterToken, run[n:])
			return
		}
	}
	// The "it" of e^{it} and x + it is no word.
	inFormula := len(run) < 4 && l.last().isAny("{", "+", "-", "*", "/", "^", "_")
	if looksLikeWord(run) && !inFormula && (l.spaced || !l.last().endsOperand()) {
		l.emit(wordToken, strings.ToLower(run))
		return
	}
	for i := range run {
		l.emit(letterToken, run[i:i+1])
	}
}

func (l *lexer) command() {
	l.take(1)
	n := span(l.rest, isLetter)
	if n == 0 {
		l.escape()
		return
	}
	// A command that lost the space after it, as in \quadx, still counts.
	for length := n; length >= max(2, n-2); length-- {
		rest := l.rest
		if l.namedCommand(l.take(length)) {
			return
		}
		l.rest = rest
	}
	if name := l.take(n); !l.namedCommand(name) {
		l.operators(`\` + name)
	}
}

// escape reads a backslash followed by something other than a letter.
func (l *lexer) escape() {
	if l.rest == "" || l.rest[0] >= utf8.RuneSelf {
		return
	}
	switch c := l.take(1); c {
	case "{":
		l.operators("⦃")
	case "}":
		l.operators("⦄")
	case `\`:
		l.operators("row")
		if strings.HasPrefix(l.rest, "[") {
			// Extra space between rows, as in \\[2pt].
			if space, rest, ok := strings.Cut(l.rest[:min(len(l.rest), 8)], "]"); ok && endsWith(space, isLetter) {
				l.rest = l.rest[min(len(l.rest), 8)-len(rest):]
			}
		}
	case "&":
		l.operators("and")
	case "%", "|", "_":
		l.operators(c)
	case "$", "!", "(", ")", "[", "]":
	default:
		l.spaced = true
	}
}

func (l *lexer) namedCommand(name string) bool {
	switch {
	case listed(operatorCommands, name):
		l.operators(operatorCommands[name])
	case listed(letterCommands, name):
		l.emit(letterToken, letterCommands[name])
	case listed(functions, name):
		l.emit(functionToken, functions[name])
	case listed(layoutCommands, name):
		if name == "left" || name == "right" {
			l.accept(".")
		} else if strings.HasSuffix(name, "quad") {
			l.wideSpace()
		}
	case listed(textCommands, name):
		if l.skipSpace(); l.accept("{") {
			l.braces = append(l.braces, true)
			l.inText++
		}
	case listed(droppedCommands, name):
		l.argument()
	case name == "mathbb":
		if set := strings.TrimSpace(l.argument()); listed(operatorCommands, set) {
			l.operators(operatorCommands[set])
		} else {
			l.emit(letterToken, set)
		}
	case name == "not" && (l.accept("=") || l.accept(`\equiv`)):
		l.operators("≠")
	case name == "begin" || name == "end":
		l.environment(name == "begin", strings.TrimSuffix(l.argument(), "*"))
	default:
		return false
	}
	return true
}

// wideSpace reads \quad, which separates items as a comma does if it stands
// between two numbers or before "y =".
func (l *lexer) wideSpace() {
	l.skipSpace()
	l.spaced = true
	assigns := startsWith(l.rest, isLetter) && strings.HasPrefix(strings.TrimLeft(l.rest[1:], " "), "=")
	if assigns && l.last().endsOperand() || l.last().kind == numberToken && startsWith(l.rest, isDigit) {
		l.operators(",")
	}
}

// argument takes a command's argument as raw text.
func (l *lexer) argument() string {
	l.skipSpace()
	window := l.rest[:min(len(l.rest), 64)]
	if inside, rest, ok := braced(window); ok {
		l.take(len(window) - len(rest))
		return inside
	}
	return l.take(min(span(l.rest, isLetter), 1))
}

func (l *lexer) environment(begin bool, name string) {
	switch {
	case strings.HasPrefix(name, "align") || name == "equation" || name == "gather" || name == "split":
	case !begin:
		l.operators("end")
	case name == "array":
		l.argument()
		fallthrough
	default:
		l.emit(beginToken, name)
	}
}

// spelling returns tokens as text that ignores layout, articles and the case
// of words. Answers that do not parse are compared by it.
func spelling(tokens []token) string {
	var b strings.Builder
	for i, t := range tokens {
		if t.isAny(".", "'") && i > 0 && tokens[i-1].kind == wordToken ||
			t.kind == wordToken && len(tokens) > 1 && (t.text == "the" || t.text == "a" || t.text == "an") {
			continue
		}
		// Braces around one token group nothing.
		if t.is("{") && i+2 < len(tokens) && tokens[i+2].is("}") || t.is("}") && i >= 2 && tokens[i-2].is("{") {
			continue
		}
		if b.Len() > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(t.text)
	}
	return b.String()
}
