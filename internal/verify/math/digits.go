package math

import (
	"math/big"
	"strconv"
	"strings"
)

// maxExponent bounds the exponent in a literal such as 1e300.
const maxExponent = 999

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
	for _, separator := range []string{`,\!`, `,\! `, "{,}", `\,`, `\ `, " ", "\u00a0", "\u202f", "\u2009", ","} {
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

// parseLiteral returns the node for a number token, or nil if it is too large.
func parseLiteral(text string) *node {
	if small, err := strconv.ParseInt(text, 10, 64); err == nil {
		return newInt(small)
	}
	mantissa, exponentText, scientific := strings.Cut(strings.ToLower(text), "e")
	exponent, err := strconv.Atoi(exponentText)
	if scientific && (err != nil || exponent > maxExponent || exponent < -maxExponent) {
		return nil
	}
	whole, decimals, pointed := strings.Cut(mantissa, ".")
	digits, ok := new(big.Int).SetString(whole+decimals, 10)
	if !ok {
		return nil
	}
	place := powerOfTen(int64(exponent - len(decimals)))
	n := &node{kind: number, value: new(big.Rat).SetInt(digits)}
	n.value.Mul(n.value, place)
	if pointed {
		n.place, n.digits = place, len(strings.TrimLeft(whole+decimals, "0"))
	}
	return n
}

func powerOfTen(exponent int64) *big.Rat {
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(max(exponent, -exponent)), nil))
	if exponent < 0 {
		return power.Inv(power)
	}
	return power
}

// repeatingDecimal returns the value of a decimal followed by a block of
// digits that repeats for ever.
func repeatingDecimal(start *node, block string) *node {
	value, _ := new(big.Rat).SetString(strings.TrimLeft(block, "0") + ".0")
	nines := powerOfTen(int64(len(block)))
	value.Quo(value, nines.Sub(nines, big.NewRat(1, 1)))
	return &node{kind: number, value: value.Add(start.value, value.Mul(value, start.place))}
}

// trailingBlock returns the shortest block of digits that the decimals end
// in when it is written out at least twice, and one digit at least three times.
func trailingBlock(decimals string) string {
	for n := 1; n <= 6 && 2*n <= len(decimals); n++ {
		block := decimals[len(decimals)-n:]
		if strings.HasSuffix(decimals, strings.Repeat(block, max(2, 4-n))) {
			return block
		}
	}
	return ""
}
