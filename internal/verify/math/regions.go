package math

import "slices"

// A region is a set of real numbers, however it was written: as intervals, a
// solved inequality or a set-builder form. Membership changes only at its cuts.
type region struct {
	variable string // "" if the answer names none
	cuts     []scalar
	has      func(scalar) bool
}

// describesRegion reports whether an answer can only be a set of real numbers.
func describesRegion(n *node) bool {
	switch n.kind {
	case interval, combined, builder, reals, chain:
		return true
	case relation:
		return n.name != "=" || describesRegion(n.args[1])
	case tuple:
		return len(n.args) == 2 && (n.args[0].infinite() != 0 || n.args[1].infinite() != 0)
	}
	return n.kind == list && slices.ContainsFunc(n.args, describesRegion)
}

// sameRegion compares two regions at every cut of either, and between the cuts.
func (c *comparer) sameRegion(ref, got *node) bool {
	if !describesRegion(ref) && !describesRegion(got) {
		return false
	}
	inhabited := false
	result := c.sample(plan{signed: true}, func() bool {
		a, b := c.region(ref, true), c.region(got, false)
		if !a.comparable(b) {
			return false
		}
		for _, x := range c.probes(slices.Concat(a.cuts, b.cuts)) {
			in := a.has(x)
			if in != b.has(x) {
				return false
			}
			inhabited = inhabited || in
		}
		return true
	})
	// Two impossible conditions are not one answer.
	return result == holds && inhabited
}

// probes returns the cuts, and a number in each gap that they leave.
func (c *comparer) probes(cuts []scalar) []scalar {
	if len(cuts) == 0 || !c.afford(len(cuts)*len(cuts)) {
		return []scalar{{}}
	}
	slices.SortFunc(cuts, c.cmp)
	first, last := cuts[0], cuts[len(cuts)-1]
	probes := append(slices.Clone(cuts), c.sub(first, c.beyond(first)), c.add(last, c.beyond(last)))
	for i := 1; i < len(cuts); i++ {
		probes = append(probes, c.mul(half, c.add(cuts[i-1], cuts[i])))
	}
	return probes
}

// beyond returns a distance that rounding cannot lose beside x.
func (c *comparer) beyond(x scalar) scalar {
	if x.sign() == 0 {
		return one
	}
	return x.abs()
}

// region reads a node as a region, or returns nil. An inequality counts only
// with its variable alone on one side, since an unsolved one may be the
// question repeated. A reference may have |x| there.
func (c *comparer) region(n *node, isReference bool) *region {
	switch n.kind {
	case reals:
		return &region{has: func(scalar) bool { return true }}
	case tuple:
		return c.between(n.args, "()")
	case interval:
		return c.between(n.args, n.name)
	case relation:
		return c.solved(n, nil, isReference)
	case chain:
		if len(n.args) != 2 {
			return nil
		}
		middle := n.args[0].args[1]
		return combine("∩", c.solved(n.args[0], middle, isReference), c.solved(n.args[1], middle, isReference))
	case builder:
		r := c.region(n.args[0], isReference)
		if r != nil {
			r.variable = ""
		}
		return r
	case combined:
		return combine(n.name, c.region(n.args[0], isReference), c.region(n.args[1], isReference))
	case set, list:
		return c.listed(n, isReference)
	}
	if n.is(symbol, "R") {
		return c.region(named("ℝ"), isReference)
	}
	if n.isExpression() {
		return c.compared("=", n)
	}
	return nil
}

// listed reads a list as a union, except that conditions such as "x > 0, x ≠ 1"
// hold together if they can.
func (c *comparer) listed(n *node, isReference bool) *region {
	union, intersection := &region{has: func(scalar) bool { return false }}, c.region(named("ℝ"), isReference)
	for _, item := range n.args {
		if n.kind == set && item.kind == tuple {
			return nil
		}
		r := c.region(item, isReference)
		if union, intersection = combine("∪", union, r), combine("∩", intersection, r); union == nil {
			return nil
		}
	}
	conditions := n.is(list, ",") && all(n.args, func(m *node) bool { return m.kind == relation || m.kind == chain })
	if conditions && slices.ContainsFunc(c.probes(slices.Clone(intersection.cuts)), intersection.has) {
		return intersection
	}
	return union
}

func (c *comparer) between(ends []*node, brackets string) *region {
	if len(ends) != 2 {
		return nil
	}
	above, below := ">", "<"
	if brackets[0] == '[' {
		above = "≥"
	}
	if brackets[1] == ']' {
		below = "≤"
	}
	return combine("∩", c.compared(above, ends[0]), c.compared(below, ends[1]))
}

var mirrored = map[string]string{"<": ">", ">": "<", "≤": "≥", "≥": "≤", "=": "=", "≠": "≠"}

// solved reads a relation whose subject, if not nil, is the side with the variable.
func (c *comparer) solved(n, subject *node, isReference bool) *region {
	left, sign, right := n.args[0], n.name, n.args[1]
	if right == subject || subject == nil && left.isConstant() && left.kind != words {
		left, sign, right = right, mirrored[sign], left
	}
	absolute := isReference && left.is(call, "abs")
	if absolute {
		left = left.args[0]
	}
	// e is an ellipse's eccentricity as often as it is Euler's number.
	if left.kind != symbol && left.kind != words && left.kind != opaque || left.name == "π" || right.mentions(left.name) {
		return nil
	}
	var r *region
	switch {
	case sign == "∈" || sign == "=" && !right.isExpression():
		r = c.region(right, isReference)
	case sign == "∉":
		r = combine("∖", c.region(named("ℝ"), isReference), c.region(right, isReference))
	case sign != "":
		r = c.compared(sign, right)
	}
	if r == nil {
		return nil
	}
	if left.kind == symbol {
		r.variable = left.name
	}
	if has := r.has; absolute {
		for _, cut := range r.cuts {
			r.cuts = append(r.cuts, cut.neg())
		}
		r.has = func(x scalar) bool { return has(x.abs()) }
	}
	return r
}

// compared returns the numbers that stand in a relation to a bound.
func (c *comparer) compared(sign string, bound *node) *region {
	holds := func(order int) bool {
		return order < 0 && (sign == "<" || sign == "≤" || sign == "≠") ||
			order > 0 && (sign == ">" || sign == "≥" || sign == "≠") ||
			order == 0 && (sign == "=" || sign == "≤" || sign == "≥")
	}
	if side := bound.infinite(); side != 0 {
		return &region{has: func(scalar) bool { return holds(-side) }}
	}
	if !bound.isExpression() && bound.kind != measured {
		return nil
	}
	cut := c.evalReal(bound)
	return &region{cuts: []scalar{cut}, has: func(x scalar) bool { return holds(c.cmp(x, cut)) }}
}

// maxCuts is about as many cuts as the budget could pay to probe.
const maxCuts = 128

// comparable reports whether both regions exist, and in the same variable.
func (r *region) comparable(other *region) bool {
	return r != nil && other != nil && (r.variable == other.variable || r.variable == "" || other.variable == "")
}

func combine(operator string, a, b *region) *region {
	if !a.comparable(b) || len(a.cuts)+len(b.cuts) > maxCuts {
		return nil
	}
	return &region{variable: max(a.variable, b.variable), cuts: slices.Concat(a.cuts, b.cuts), has: func(x scalar) bool {
		switch operator {
		case "∪":
			return a.has(x) || b.has(x)
		case "∩":
			return a.has(x) && b.has(x)
		}
		return a.has(x) && !b.has(x)
	}}
}
