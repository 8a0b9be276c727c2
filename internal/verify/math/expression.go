package math

import "strings"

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
			exponent := p.exponent()
			if n.kind == symbol && p.accept("_") {
				n = newNode(symbol, n.name+"_"+p.script())
			}
			n = newCall("^", n, exponent)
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
