package math

import (
	"slices"
	"strings"
)

// bracketed reads what follows an opening bracket, up to and with its partner.
func (p *parser) bracketed(open string) *node {
	bars, grids := p.bars, p.grids
	p.bars, p.grids = 0, 0
	defer func() { p.bars, p.grids = bars, grids }()

	switch open {
	case "|":
		p.bars = 1
		return p.enclosed("abs", "|")
	case "⌊":
		return p.enclosed("floor", "⌋")
	case "⌈":
		return p.enclosed("ceil", "⌉")
	case "{", "⦃":
		return p.braces(open)
	}
	items, _ := p.sequence()
	brackets := open + p.next().text
	matched := brackets == "()" || brackets == "[]" || brackets == "⟨⟩"
	switch {
	case len(items) == 1 && matched:
		return items[0]
	case len(items) == 2 && (brackets == "[]" || brackets == "[)" || brackets == "(]"):
		return newNode(interval, brackets, items...)
	case matched:
		return newNode(tuple, "", items...)
	}
	return p.fail(errSyntax)
}

func (p *parser) enclosed(function, closer string) *node {
	n := p.sum()
	p.expect(closer)
	return newCall(function, n)
}

// braces reads a set, or a group that TeX would not print.
func (p *parser) braces(open string) *node {
	closer := "}"
	if open == "⦃" {
		closer = "⦄"
		if p.accept(closer) {
			return newNode(set, "")
		}
		// A system of equations has a brace on the left only.
		if p.peek().kind == beginToken {
			p.next()
			n := p.cases()
			p.accept(closer)
			return n
		}
	}
	if p.builderHead() {
		n := newNode(builder, "", p.items())
		p.expect(closer)
		return n
	}
	items, joiner := p.sequence()
	switch {
	case len(items) == 1 && p.accept("over"):
		items[0] = quotient(items[0], p.sum())
	case len(items) == 1 && p.accept("choose"):
		items[0] = newCall("binom", items[0], p.sum())
	}
	p.expect(closer)
	if len(items) == 1 && open == "{" {
		return items[0]
	}
	n := p.gather(items, joiner)
	if n.kind == list {
		return newNode(set, "", n.args...)
	}
	return newNode(set, "", n)
}

// builderHead takes the "x |" or "x ∈ ℝ :" that starts a set-builder form.
func (p *parser) builderHead() bool {
	length := 1
	if p.at(1).is("∈") && (p.at(2).is("ℝ") || p.at(2).text == "R") {
		length = 3
	}
	if p.peek().kind != letterToken || !p.at(length).isAny("|", "∣", ":") {
		return false
	}
	// Without a relation it is a product or a ratio: {x|y|}, {a:b}.
	for offset, depth := length+1, 0; depth >= 0 && p.at(offset).kind != endToken; offset++ {
		if depth += p.at(offset).nesting(); p.at(offset).isRelation() {
			p.pos += length + 1
			return true
		}
	}
	return false
}

// environment reads what follows \begin.
func (p *parser) environment(name string) *node {
	switch {
	case name == "cases" || name == "array" && slices.ContainsFunc(p.tokens[p.pos:p.pos+p.itemEnd()], token.isRelation):
		return p.cases()
	case name != "array" && !strings.HasSuffix(name, "matrix"):
		return p.fail(errSyntax)
	}
	p.grids++
	defer func() { p.grids-- }()
	var rows []*node
	for p.err == nil && !p.accept("end") {
		entries := []*node{p.sum()}
		for p.accept("&") {
			entries = append(entries, p.sum())
		}
		if !p.accept("row") && !p.peek().is("end") || rows != nil && len(entries) != len(rows[0].args) {
			return p.fail(errSyntax)
		}
		rows = append(rows, newNode(tuple, "", entries...))
	}
	switch {
	case rows == nil:
		return p.fail(errSyntax)
	case name == "vmatrix":
		return newCall("det", newNode(matrix, "", rows...))
	}
	return newNode(matrix, "", rows...)
}

// cases reads a system of equations, or values with a condition each.
func (p *parser) cases() *node {
	p.grids++
	defer func() { p.grids-- }()
	var rows []*node
	for p.err == nil && !p.accept("end") {
		row := p.item()
		for p.peek().isAny(",", ";", ".") {
			p.next()
		}
		if p.accept("&") {
			var clause []token
			for t := p.peek(); t.kind != endToken && !t.isAny("row", "end"); t = p.peek() {
				if p.next(); !t.isAny(",", ";", ".") {
					clause = append(clause, t)
				}
			}
			row = provide(row, clause)
		}
		if !p.accept("row") && !p.peek().is("end") {
			return p.fail(errSyntax)
		}
		rows = append(rows, row)
	}
	if rows == nil {
		return p.fail(errSyntax)
	}
	return p.gather(rows, ",")
}
