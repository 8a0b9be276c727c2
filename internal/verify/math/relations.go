package math

import (
	"slices"
	"strings"
)

// sameStatement compares two answers of which at least one is a relation.
func (c *comparer) sameStatement(ref, got *node) bool {
	switch {
	case ref.is(relation, "∈") && got.is(relation, "∈"):
		return c.sameLabel(ref.args[0], got.args[0]) && c.equal(ref.args[1], got.args[1])
	case ref.is(relation, "∈") && isLabel(ref.args[0]):
		return c.equal(ref.args[1], got)
	case got.is(relation, "∈") && isLabel(got.args[0]):
		return c.equal(ref, got.args[1])
	case ref.kind != relation:
		same := got.name == "=" && !inGeneralForm(got) && c.equal(ref, got.args[1])
		c.rearranged = c.rearranged || same && !isLabel(got.args[0])
		return same
	case got.kind != relation && isAssignment(ref):
		return c.equal(ref.args[1], got)
	case got.kind != relation:
		return c.solvedFor(ref, got)
	case isAssignment(ref) && isAssignment(got) && c.sameAssignment(ref, got):
		return true
	case ref.name == got.name && slices.EqualFunc(ref.args, got.args, c.equal):
		return true
	}
	same := c.sameDifference(ref, got) || c.solves(ref, got) || c.solves(got, ref)
	c.rearranged = c.rearranged || same
	return same
}

// inGeneralForm reports whether an equation is like x² − 4 = 0 or x(x − 1) = 0,
// whose zero is not the value of anything that was asked for.
func inGeneralForm(equation *node) bool {
	left, right := equation.args[0], equation.args[1]
	if !right.isInteger() || right.value.Sign() != 0 || left.kind != call || left.has(func(n *node) bool { return n.kind == opaque }) {
		return false
	}
	varying := slices.DeleteFunc(slices.Clone(left.args), (*node).isConstant)
	return left.name == "+" && len(varying) < len(left.args) || len(varying) > 1 && len(left.variables()) == 1
}

func (c *comparer) sameAssignment(ref, got *node) bool {
	label, other, value := ref.args[0], got.args[0], got.args[1]
	if label.kind == opaque && other.is(opaque, label.name) && len(label.args) == 1 && len(other.args) == 1 {
		// f(z) = z defines the same function as f(x) = x.
		if ours, theirs := label.args[0], other.args[0]; ours.isVariable() && theirs.isVariable() && !value.mentions(ours.name) {
			return c.equal(ref.args[1], value.substitute(theirs.name, ours))
		}
	}
	return c.sameLabel(label, other) && c.equal(ref.args[1], value)
}

// sameLabel reports whether two labels can name one thing. Different letters
// cannot, but "the area" and A can, and so can m and m_max, or y and f(x).
func (c *comparer) sameLabel(a, b *node) bool {
	within := func(a, b *node) bool {
		switch {
		case a.kind == words && b.kind == words:
			return wordsAgree(a.name, b.name)
		case a.kind == symbol && b.kind == opaque:
			return a.name == b.name || a.name == "y" && len(b.args) == 1 && b.args[0].isVariable()
		}
		return a.kind == words || a.kind == symbol && b.kind == symbol && strings.HasPrefix(b.name, a.name+"_")
	}
	return within(a, b) || within(b, a) || c.equal(a, b)
}

// oriented returns a relation's sign and the difference of its sides, with >
// and ≥ turned around. The difference is nil if the sides have no value.
func oriented(n *node) (string, *node) {
	left, right := n.args[0], n.args[1]
	if !left.isExpression() || !right.isExpression() || n.name == "∉" {
		return "", nil
	}
	switch n.name {
	case ">":
		return "<", difference(right, left)
	case "≥":
		return "≤", difference(right, left)
	}
	return n.name, difference(left, right)
}

// sameDifference reports whether the differences of the two relations' sides
// are in a constant ratio: not zero for equations, positive for inequalities.
func (c *comparer) sameDifference(ref, got *node) bool {
	sign, a := oriented(ref)
	otherSign, b := oriented(got)
	if a == nil || b == nil || sign != otherSign {
		return false
	}
	if a.isConstant() || b.isConstant() {
		// Any two true statements about numbers are in a constant ratio.
		return (ref.name != got.name || sign == "=" || sign == "≠") && c.equal(ref.args[0], got.args[1]) && c.equal(ref.args[1], got.args[0])
	}
	var factor *value
	p := planFor(a, b)
	p.whole = false
	return holds == c.sample(p, func() bool {
		x, y := c.eval(a), c.eval(b)
		if x.isZero() && y.isZero() {
			c.fail(errUndefined)
		}
		if x.isZero() || y.isZero() {
			return false
		}
		r := c.over(x, y)
		if factor == nil && c.err == nil {
			factor = &r
		}
		return c.err == nil && c.same(r, *factor) && (sign == "=" || sign == "≠" || r.isReal() && r.re.sign() > 0)
	})
}

// solves reports whether an equation such as y = 1/x is the one solution of
// another such as xy = 1: the other is linear in that letter, and vanishes there.
func (c *comparer) solves(solved, equation *node) bool {
	letter, solution := solved.args[0], solved.args[1]
	sign, d := oriented(equation)
	if solved.name != "=" || sign != "=" || !letter.isVariable() || solution.isConstant() || solution.mentions(letter.name) {
		return false
	}
	at := func(x value) value {
		c.bound = map[string]value{letter.name: x}
		defer clear(c.bound)
		return c.eval(d)
	}
	return holds == c.sample(planFor(d, solution), func() bool {
		x, step := c.eval(solution), c.symbol(letter.name)
		near := at(c.plus(x, step))
		return at(x).isZero() && !near.isZero() && c.same(at(c.plus(x, step.neg())), near.neg()) &&
			c.same(at(c.plus(x, c.plus(step, step))), c.plus(near, near))
	})
}

// solvedFor reports whether a bare formula is the curve that the reference
// equation describes, as y or in polar form.
func (c *comparer) solvedFor(ref, formula *node) bool {
	return formula.isExpression() && slices.ContainsFunc([]string{"y", "r", "ρ"}, func(name string) bool {
		return ref.mentions(name) && c.solves(newNode(relation, "=", newNode(symbol, name), formula), ref)
	})
}
