package math

import "strings"

// number reads a literal, dropping what separates its thousands.
func (l *lexer) number() {
	continues := l.last().is(",") && !l.spaced && len(l.tokens) > 1 && l.tokens[len(l.tokens)-2].kind == numberToken
	// In \frac12 and x^2 100 the digits after the first belong elsewhere.
	script := l.last().isAny("^", "_", "frac", "binom")
	text := l.take(span(l.rest, isDigit))
	if !script && len(text) <= 3 && text != "" && text[0] != '0' {
		text += l.thousands(continues)
	}
	if l.decimalPoint(continues) {
		text += "." + l.take(span(l.rest, isDigit))
	}
	if n := exponentLen(l.rest); n > 0 {
		text += l.take(n)
	}
	l.emit(numberToken, text)
}

// thousands takes the groups of three digits that follow a number's first
// group. A bare comma counts only if every comma nearby does, so that
// 27,54,108 stays a list; continues says that one before the number did not.
func (l *lexer) thousands(continues bool) string {
	for _, separator := range []string{`,\!`, `,\! `, "{,}", `\,`, `\;`, `\ `, "~", " ", "\u00a0", "\u202f", "\u2009", ","} {
		var digits strings.Builder
		rest := l.rest
		for strings.HasPrefix(rest, separator) && span(rest[len(separator):], isDigit) == 3 {
			digits.WriteString(rest[len(separator):][:3])
			rest = rest[len(separator)+3:]
		}
		if digits.Len() == 0 {
			continue
		}
		if separator == "," && !strings.HasPrefix(l.rest, ",0") {
			ragged := continues || strings.HasPrefix(rest, ",") && startsWith(rest[1:], isDigit)
			if ragged || l.commas == separateOnly || l.brackets > 0 && !strings.HasPrefix(rest, ", ") {
				return ""
			}
		}
		// 1 100/101 is a mixed number.
		if separator == " " && strings.HasPrefix(rest, "/") {
			return ""
		}
		l.rest = rest
		return digits.String()
	}
	return ""
}

// decimalPoint takes the mark that starts a number's decimals.
func (l *lexer) decimalPoint(continues bool) bool {
	for _, mark := range []string{".", "{,}", ","} {
		decimals, ok := strings.CutPrefix(l.rest, mark)
		n := span(decimals, isDigit)
		repeating := mark == "." && (strings.HasPrefix(decimals, `\overline`) || strings.HasPrefix(decimals, `\bar`) || strings.HasPrefix(decimals, `\dot{`))
		if !ok || n == 0 && !repeating {
			continue
		}
		if mark == "," && (l.commas != markDecimals || l.brackets > 0 || continues ||
			strings.HasPrefix(decimals[n:], ",") && startsWith(decimals[n+1:], isDigit)) {
			return false
		}
		l.rest = decimals
		return true
	}
	return false
}

// exponentLen returns the length of the e-10 that s starts with, or 0.
func exponentLen(s string) int {
	if !strings.HasPrefix(s, "e") && !strings.HasPrefix(s, "E") {
		return 0
	}
	n := 1
	if strings.HasPrefix(s[1:], "-") || strings.HasPrefix(s[1:], "+") {
		n++
	}
	if digits := span(s[n:], isDigit); digits > 0 {
		return n + digits
	}
	return 0
}
