package math

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	superscripts = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿˣ"
	subscripts   = "₀₁₂₃₄₅₆₇₈₉ₙ"
)

func (l *lexer) unicode() {
	r, size := utf8.DecodeRuneInString(l.rest)
	c := l.take(size)
	switch {
	case listed(operatorCharacters, c):
		l.operators(operatorCharacters[c])
	case listed(operatorWords, c):
		l.operators(operatorWords[c])
	case strings.ContainsRune("ℝℤℕℚ…", r):
		l.operators(c)
	case r == '、':
		l.operators(",")
	case r == '∛':
		l.emit(functionToken, "cbrt")
	case unicode.IsSpace(r):
		l.spaced = true
	case unicode.In(r, unicode.Sc, unicode.Cf, unicode.Pi, unicode.Pf):
	case strings.ContainsRune(superscripts, r):
		l.script("^", c, superscripts)
	case strings.ContainsRune(subscripts, r):
		l.script("_", c, subscripts)
	case '①' <= r && r <= '⑳':
		if l.last().kind == numberToken {
			l.operators(",")
		}
		l.emit(numberToken, strconv.Itoa(int(r-'①')+1))
	case !norm.NFKC.IsNormalString(c):
		l.compatible(norm.NFKC.String(c))
	case unicode.Is(unicode.Greek, r) || r == 'ħ':
		l.emit(letterToken, c)
	case unicode.Is(unicode.Han, r):
		if len(l.rest) >= size && listed(units, c+l.rest[:size]) {
			c += l.take(size)
		}
		l.emit(wordToken, c)
	case unicode.IsLetter(r):
		rest := strings.TrimLeftFunc(l.rest, unicode.IsLetter)
		l.emit(wordToken, strings.ToLower(c+l.take(len(l.rest)-len(rest))))
	default:
		l.operators(c)
	}
}

// compatible reads the plain form of a character such as ½, ℃ or 𝑥.
func (l *lexer) compatible(plain string) {
	if numerator, denominator, ok := strings.Cut(plain, "⁄"); ok {
		plain = ` \frac{` + numerator + "}{" + denominator + "}"
	}
	l.read(plain)
}

// script turns a run of raised or lowered characters into LaTeX.
func (l *lexer) script(operator, first, alphabet string) {
	rest := strings.TrimLeft(l.rest, alphabet)
	l.read(operator + "{" + norm.NFKC.String(first+l.take(len(l.rest)-len(rest))) + "}")
}
