package math

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// maxExponent bounds the exponent in a literal such as 1e300.
const maxExponent = 999

func (p *parser) literal(text string) *node {
	if n := parseLiteral(text); n != nil {
		return n
	}
	return p.fail(errTooLarge)
}

// number reads a literal and what may continue it: a base, repeating
// decimals, or the fraction of a mixed number.
func (p *parser) number(text string) *node {
	if p.accept("_") {
		base := strings.Trim(p.script(), "()")
		if n := slices.Index(numberWords, base); n >= 0 {
			base = strconv.Itoa(n)
		}
		if base != "10" {
			return newNode(numeral, strings.TrimLeft(text, "0")+"_"+base)
		}
	}
	n := p.literal(text)
	if n.place != nil {
		if block := p.repeatingBlock(text); block != "" {
			return repeatingDecimal(n, block)
		}
	} else if fraction := p.properFraction(); fraction != nil {
		return &node{kind: number, value: fraction.Add(fraction, n.value)}
	}
	return n
}

// repeatingBlock reads the digits that repeat in 0.1\overline{6}, 0.\dot{1}4\dot{2} or 0.333….
func (p *parser) repeatingBlock(decimal string) string {
	block := ""
	switch {
	case p.accept("…"):
		_, decimals, _ := strings.Cut(decimal, ".")
		block = trailingBlock(decimals)
	case p.accept("bar"):
		block = p.script()
	case p.accept("dot"):
		if block = p.script(); p.peek().kind == numberToken {
			block += p.next().text
		}
		if p.accept("dot") {
			block += p.script()
		}
	}
	if span(block, isDigit) != len(block) {
		p.fail(errSyntax)
		return ""
	}
	return block
}

// properFraction takes a fraction of whole numbers that is less than one.
func (p *parser) properFraction() *big.Rat {
	start := p.pos
	var parts []string
	if p.accept("frac") {
		for len(parts) < 2 {
			inBraces := p.accept("{")
			t := p.next()
			if t.kind != numberToken || inBraces && !p.accept("}") {
				break
			}
			if parts = append(parts, t.text); !inBraces && len(parts) == 1 && len(t.text) == 2 {
				parts = []string{t.text[:1], t.text[1:]}
			}
		}
	} else if p.peek().kind == numberToken && p.at(1).is("/") && p.at(2).kind == numberToken {
		parts = []string{p.peek().text, p.at(2).text}
		p.pos += 3
	}
	if len(parts) == 2 && !p.peek().is("^") {
		a, b := p.literal(parts[0]), p.literal(parts[1])
		if a.isInteger() && b.isInteger() && a.value.Cmp(b.value) < 0 {
			return new(big.Rat).Quo(a.value, b.value)
		}
	}
	if p.err == nil {
		p.pos = start
	}
	return nil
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
