package math

import (
	"math/big"
	"slices"
	"strings"
)

// variable reads what follows a letter: a subscript, primes, and the
// arguments that make it a function.
func (p *parser) variable(name string, spaced bool) *node {
	alone := p.pos < 2 || p.tokens[p.pos-2].kind != letterToken
	if p.accept("_") {
		start := p.pos
		subscript := p.script()
		// C₅² is a binomial coefficient, but C₁² a constant squared.
		if name == "C" && p.peek().is("^") && !oneOf("012", subscript) {
			p.pos = start
			n := p.atom()
			p.expect("^")
			return newCall("binom", n, p.atom())
		}
		name += "_" + subscript
	} else if t := p.peek(); t.kind == numberToken && !t.spaced && name != "π" && name != "i" {
		name += "_" + p.next().text
	}
	name += p.primes()
	if !p.peek().is("(") || p.atCondition() || p.atUnit() || name == "π" || name == "e" || name == "i" {
		return &node{kind: symbol, name: name, spaced: spaced}
	}
	// No one multiplies by (x) or (2, 3), but n(n − 1) is a product.
	p.next()
	end := p.itemEnd()
	several := p.at(end).is(",")
	// g(x + 1) applies a function, but h(a + b) is a height times a sum.
	inside := slices.DeleteFunc(slices.Clone(p.tokens[p.pos:p.pos+end]), func(t token) bool { return t.kind != letterToken })
	usual := alone && (name == "Γ" || oneOf("ghFG", name) && len(inside) < 2)
	p.pos--
	if !several && !p.at(2).is(")") && name != "f" && !strings.HasSuffix(name, "'") && !usual {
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
