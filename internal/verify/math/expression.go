package math

import (
	"math/big"
	"strings"
)

// The grammar of expressions:
//
//	sum     = term {("+" | "-" | "±" | "∓") term}
//	term    = signed {("*" | "/" | "mod") signed}
//	signed  = {sign} product
//	product = power {power}
//	power   = primary {"^" exponent | "!" | "%" | "°"}
//
// Factors side by side bind more tightly than "/", so hc/λk is hc/(λk).

func (p *parser) sum() *node {
	terms := []*node{p.term()}
	for p.peek().isAny("+", "-", "±", "∓") {
		if minus := p.peek().is("-"); minus && len(terms) == 1 && (terms[0].kind == reals || terms[0].kind == interval) {
			p.next()
			return newNode(combined, "∖", terms[0], p.term())
		}
		terms = append(terms, p.term())
	}
	return fold("+", terms)
}

func (p *parser) term() *node {
	if sign := p.peek(); sign.isAny("+", "-", "±", "∓") {
		return p.signed(p.term)
	}
	factors := []*node{p.product()}
	for {
		switch last := factors[len(factors)-1]; {
		case p.peek().is("/") && p.at(1).kind == wordToken:
			// The "per" of 5/day.
			p.next()
		case p.accept("*"):
			factors = append(factors, p.signed(p.product))
		case p.peek().is("/") && last.isInteger() && p.at(1).kind == numberToken && (p.at(2).spaced || p.at(2).is("(")):
			// In 1/2 x the fraction is a coefficient.
			p.next()
			factors = append(factors, newCall("inv", p.power()))
			if p.atFactor() {
				factors = append(factors, p.product())
			}
		case p.accept("/"):
			factors = append(factors, newCall("inv", p.signed(p.product)))
		case p.accept("mod"):
			return newCall("mod", fold("*", factors), p.signed(p.product))
		default:
			return fold("*", factors)
		}
	}
}

// signed reads any signs, and then an operand.
func (p *parser) signed(operand func() *node) *node {
	if p.depth++; p.depth > maxDepth {
		return p.fail(errTooLarge)
	}
	defer func() { p.depth-- }()
	switch {
	case p.accept("+"):
		return p.signed(operand)
	case p.accept("-"):
		return negation(p.signed(operand))
	case p.peek().isAny("±", "∓"):
		return newCall(p.next().text, p.signed(operand))
	}
	return operand()
}

func (p *parser) product() *node {
	factors := []*node{p.power()}
	for p.atFactor() {
		// "2 3" is neither 6 nor 23.
		if p.peek().kind == numberToken && factors[len(factors)-1].kind == number && p.tokens[p.pos-1].kind == numberToken {
			return p.fail(errSyntax)
		}
		factors = append(factors, p.power())
	}
	return fold("*", factors)
}

// atFactor reports whether a further factor comes next.
func (p *parser) atFactor() bool {
	switch t := p.peek(); t.kind {
	case endToken, wordToken:
		return false
	case operatorToken:
		if t.is("|") {
			return p.bars == 0
		}
		if t.nesting() <= 0 && !t.isAny("frac", "binom", "√", "∑", "∏", "∠", "△", "bar", "dot", "ddot", "hat", "tilde", "vec") {
			return false
		}
	}
	return !p.atUnit() && !p.atCondition()
}

func (p *parser) power() *node {
	n := p.signed(p.primary)
	for range maxDepth {
		switch {
		case p.accept("°"), p.accept("^", "°"), p.accept("^", "{", "°", "}"):
			n = newCall("°", p.arcMinutes(n))
		case p.peek().is("^") && isOrdinal(p.at(1).text):
			p.pos += 2
		case p.peek().is("^") && p.at(1).is("{") && isOrdinal(p.at(2).text) && p.at(3).is("}"):
			p.pos += 4
		case p.accept("^"):
			n = newCall("^", n, p.exponent())
		case p.accept("!", "!"):
			n = newCall("!!", n)
		case p.accept("!"):
			n = newCall("factorial", n)
		case p.accept("%"):
			n = newCall("%", n)
		default:
			return n
		}
	}
	return p.fail(errTooLarge)
}

// arcMinutes adds the minutes and seconds that follow a number of degrees.
func (p *parser) arcMinutes(degrees *node) *node {
	terms := []*node{degrees}
	for _, parts := range []int64{60, 3600} {
		start := p.pos
		if p.peek().kind != numberToken {
			break
		}
		count := p.literal(p.next().text)
		if p.primes() == "" {
			p.pos = min(start, p.pos)
			break
		}
		terms = append(terms, quotient(count, newInt(parts)))
	}
	return fold("+", terms)
}

func (p *parser) primes() string {
	count := 0
	for p.accept("'") || p.accept("^", "'") || p.accept("^", "{", "'", "}") {
		count++
	}
	if p.accept("^", "{", "'", "'", "}") {
		count += 2
	}
	return strings.Repeat("'", count)
}

// exponent reads what follows "^". Unlike TeX it takes a whole number, since
// plain text writes 2^10, and it reads a^b^c as a^(b^c).
func (p *parser) exponent() *node {
	return p.signed(func() *node {
		n := p.atom()
		if p.peek().is("^") && !p.at(1).is("°") && !p.at(2).is("°") {
			p.next()
			return newCall("^", n, p.exponent())
		}
		return n
	})
}

// atom reads a primary that cannot reach past its own end: one number, one
// letter, or whatever has its own brackets.
func (p *parser) atom() *node {
	switch t := p.peek(); t.kind {
	case numberToken:
		return p.literal(p.next().text)
	case letterToken:
		return newNode(symbol, p.next().text)
	}
	return p.signed(p.primary)
}

// argument reads a command's argument, of which \frac12 has two.
func (p *parser) argument() *node {
	if t := p.peek(); t.kind == numberToken && len(t.text) > 1 && isDigit(t.text[0]) && isDigit(t.text[1]) {
		p.tokens[p.pos].text = t.text[1:]
		return p.literal(t.text[:1])
	}
	return p.atom()
}

// script takes a subscript or superscript as text.
func (p *parser) script() string {
	start := p.pos
	p.accept("-")
	for depth := p.next().nesting(); depth > 0 && p.peek().kind != endToken; {
		depth += p.next().nesting()
	}
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '{' || r == '}' {
			return -1
		}
		return r
	}, spelling(p.tokens[start:p.pos]))
}

func (p *parser) primary() *node {
	switch t := p.next(); {
	case t.kind == numberToken:
		return p.number(t.text)
	case t.kind == letterToken:
		return p.variable(t.text, t.spaced)
	case t.kind == functionToken:
		return p.function(t.text)
	case t.kind == beginToken:
		return p.environment(t.text)
	case t.kind != operatorToken:
		return p.fail(errSyntax)
	case t.nesting() > 0 || t.is("|"):
		return p.bracketed(t.text)
	default:
		return p.command(t.text)
	}
}

func (p *parser) command(name string) *node {
	if n := named(name); n != nil {
		return n
	}
	switch name {
	case "frac":
		numerator, denominator := p.argument(), p.argument()
		if isDifferential(numerator) && isDifferential(denominator) {
			// dv/dt is not v/t.
			return newNode(opaque, "d/d", numerator, denominator)
		}
		return quotient(numerator, denominator)
	case "binom":
		return newCall("binom", p.argument(), p.argument())
	case "√":
		index := newInt(2)
		if p.accept("[") {
			index = p.signed(p.sum)
			p.expect("]")
		}
		return newCall("^", p.atom(), newCall("inv", index))
	case "∑", "∏":
		return p.series(name)
	case "∠", "△":
		for p.peek().kind == letterToken || p.peek().kind == numberToken || p.peek().kind == wordToken && p.peek().inText {
			if name += strings.ToUpper(p.next().text); p.accept("_") {
				name += p.script()
			}
		}
		return newNode(symbol, name)
	case "bar", "dot", "ddot", "hat", "tilde", "vec":
		return p.variable(name+" "+p.script(), false)
	case "ℤ", "ℕ", "ℚ":
		return newNode(words, name)
	}
	return p.fail(errSyntax)
}

func isDifferential(n *node) bool {
	if !n.is(call, "*") {
		return false
	}
	first := n.args[0]
	if first.is(call, "^") {
		first = first.args[0]
	}
	return first.is(symbol, "d") || first.is(symbol, "∂")
}

func (p *parser) series(sign string) *node {
	if !p.accept("_", "{") || p.peek().kind != letterToken {
		return p.fail(errSyntax)
	}
	index := newNode(symbol, p.next().text)
	p.expect("=")
	first := p.signed(p.sum)
	p.expect("}")
	p.expect("^")
	return newNode(series, sign, index, first, p.argument(), p.signed(p.term))
}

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
		if base := p.script(); base != "10" {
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

// variable reads what follows a letter: a subscript, primes, and the
// arguments that make it a function.
func (p *parser) variable(name string, spaced bool) *node {
	alone := p.pos < 2 || p.tokens[p.pos-2].kind != letterToken
	if p.accept("_") {
		name += "_" + p.script()
	} else if t := p.peek(); t.kind == numberToken && !t.spaced && name != "π" && name != "i" {
		name += "_" + p.next().text
	}
	name += p.primes()
	if !p.peek().is("(") || p.atCondition() || p.atUnit() || name == "π" || name == "e" || name == "i" {
		return &node{kind: symbol, name: name, spaced: spaced}
	}
	// No one multiplies by (x) or (2, 3), but n(n − 1) is a product.
	p.next()
	several := p.at(p.itemEnd()).is(",")
	p.pos--
	if !several && !p.at(2).is(")") && name != "f" && !strings.HasSuffix(name, "'") && (!alone || !oneOf("ghFGΓ", name)) {
		return newNode(symbol, name)
	}
	args := p.arguments()
	switch {
	case name == "C" && len(args) == 2:
		return newCall("binom", args...)
	case name == "Γ" && len(args) == 1:
		return newCall("factorial", difference(args[0], newInt(1)))
	}
	return newNode(opaque, name, args...)
}

// arguments reads a function's arguments in brackets.
func (p *parser) arguments() []*node {
	n := p.signed(p.primary)
	if n.kind == tuple || n.kind == set && len(n.args) > 0 {
		return n.args
	}
	return []*node{n}
}

// function reads a known function, as in \sin^2 x, \log_2(8) or max(a, b).
func (p *parser) function(name string) *node {
	var base, power *node
	if name == "log" && p.peek().kind == numberToken && !p.peek().spaced && p.at(1).is("(") {
		base = p.atom()
	}
	for range 2 {
		if name == "log" && p.accept("_") {
			// \log_28 has its base and argument in one run of digits.
			if next := p.at(1); next.kind == endToken || next.kind == operatorToken && next.nesting() <= 0 && !next.isAny("frac", "√", "^", "|") {
				base = p.argument()
			} else {
				base = p.atom()
			}
		} else if p.accept("^") {
			power = p.signed(p.atom)
		}
	}
	if power != nil && power.is(call, "neg") && power.args[0].isInteger() && power.args[0].value.Cmp(big.NewRat(1, 1)) == 0 && listed(functions, "arc"+name) {
		name, power = "arc"+name, nil
	}
	n := newCall(name, p.operands()...)
	if base != nil {
		n = quotient(newCall("ln", n.args...), newCall("ln", base))
	}
	if power != nil {
		return newCall("^", n, power)
	}
	return n
}

// operands reads what a function applies to: whatever is in brackets, or
// else the factors up to the next function.
func (p *parser) operands() []*node {
	if p.peek().isAny("(", "[", "⦃", "{") {
		return p.arguments()
	}
	factors := []*node{p.signed(p.power)}
	for p.atFactor() && p.peek().kind != functionToken && p.peek().kind != numberToken && !p.peek().is("(") {
		factors = append(factors, p.power())
	}
	return []*node{fold("*", factors)}
}
