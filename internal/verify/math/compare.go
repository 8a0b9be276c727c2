package math

import (
	"slices"
	"strings"
)

// A comparer decides whether one answer equals a reference, within one budget.
// Throughout, ref is the reference or part of it, and got is the answer.
type comparer struct {
	evaluator
	digits    int    // the significant digits that a rounded decimal needs
	tolerance scalar // relative to the reference

	// unsettled records that a difference found may be only one of wording.
	unsettled bool
	// capped records that a value was too large, or the work too much.
	capped bool
	// rearranged records that a relation matched only in another form, or by its right side.
	rearranged bool
}

func (c *comparer) equal(ref, got *node) bool {
	if ref.isInteger() && got.isInteger() && c.tolerance.sign() == 0 && c.spend(1) {
		return ref.value.Cmp(got.value) == 0
	}
	// Choosing how to compare walks both trees several times.
	if !c.spend(2 + (ref.size+got.size)/4) {
		c.capped = true
		return false
	}
	switch {
	case ref.kind == rounded:
		return c.equal(ref.args[0], got) || c.equal(ref.args[1], got)
	case got.kind == rounded:
		return c.equal(ref, got.args[0]) || c.equal(ref, got.args[1]) && c.faithful(got.args[0], got.args[1])
	case got.is(list, "or") && len(got.args) == 2 && !ref.isCollection() && c.restates(got.args[0], got.args[1]):
		return c.equal(ref, got.args[0])
	case ref.kind == lettered:
		if got.kind == lettered || got.kind == symbol {
			return c.equal(ref.args[0], got)
		}
		return c.equal(ref.args[1], got)
	case got.kind == lettered:
		return c.equal(ref, got.args[0]) || c.equal(ref, got.args[1])
	case ref.kind == provided:
		same := got.is(provided, ref.name)
		c.unsettled = c.unsettled || !same
		return same && c.equal(ref.args[0], got.args[0])
	case ref.kind == measured && got.kind == measured && !wordsAgree(ref.name, got.name):
		c.unsettled = true
		return false
	case ref.kind == measured && got.kind == measured:
		return c.equal(ref.args[0], got.args[0])
	}
	return c.alike(ref, got) || c.sameRegion(ref, got)
}

// faithful reports whether the approximation written after a value is one:
// the value is a number that needs rounding, and the two are close. If that
// were not checked, "8 ≈ 9" would be two answers.
func (c *comparer) faithful(value, approximation *node) bool {
	if newNode(list, "", value, approximation).has(func(n *node) bool { return n.kind == rounded }) {
		return false
	}
	return holds == c.sample(plan{}, func() bool {
		c.reading.bareDegrees = value.calls("°") && approximation.calls("°")
		defer func() { c.reading = reading{} }()
		exact := c.evalReal(value)
		gap := c.sub(exact, c.evalReal(approximation)).abs()
		allowed, _ := c.lastPlace(approximation)
		if allowed.sign() == 0 {
			allowed = half
		}
		return !c.sampled && c.cmp(c.floor(exact), exact) != 0 && c.cmp(gap, allowed) <= 0 && c.cmp(gap, c.mul(fraction(1, 10), exact.abs())) <= 0
	})
}

// restates reports whether "a or b" gives one value twice, as "2/3 or 0.67" does.
func (c *comparer) restates(a, b *node) bool {
	return a.place == nil && b.has(func(n *node) bool { return n.place != nil }) && c.faithful(a, b)
}

// alike compares answers part by part.
func (c *comparer) alike(ref, got *node) bool {
	switch {
	case ref.kind == builder:
		return c.equal(ref.args[0], got)
	case got.kind == builder:
		return c.equal(ref, got.args[0])
	case ref.isCollection() || got.isCollection():
		return c.sameCollection(ref, got)
	case got.kind == provided && narrows(got.name, ref):
		c.unsettled = true
		return false
	case got.kind == provided:
		return c.equal(ref, got.args[0])
	case ref.kind == relation || got.kind == relation:
		return c.sameStatement(ref, got)
	case ref.kind == measured:
		if unit := got.variables(); len(unit) == 1 && withoutUnitLetters(got) != nil && ref.args[0].isConstant() {
			return c.equal(ref, newNode(measured, unitName(unit[0]), got))
		}
		return c.equal(ref.args[0], got)
	case got.kind == measured:
		return c.equal(ref, got.args[0])
	case ref.kind == tuple && isPoint(got) || isPoint(ref) && got.kind == tuple:
		return slices.EqualFunc(ref.args, got.args, c.equal)
	case ref.isExpression() && got.kind == clock && clockRatio(got, ref.kind == ratio) != nil:
		return c.equal(ref, clockRatio(got, ref.kind == ratio))
	case ref.kind == words || got.kind == words || ref.kind == letters && got.kind == letters:
		return c.sameWords(ref, got)
	case ref.infinite() != 0 || got.infinite() != 0:
		return ref.infinite() == got.infinite()
	case hasMatrix(ref) || hasMatrix(got):
		return c.sameMatrix(ref, got)
	case ref.kind == ratio && got.kind == ratio && len(ref.args) == len(got.args):
		return c.proportional(ref.args, got.args)
	case ref.isExpression() && got.isExpression():
		return c.sameExpression(ref, got)
	case ref.kind != got.kind:
		c.unsettled = c.unsettled || ref.kind == numeral || got.kind == numeral || ref.kind == clock || got.kind == clock
		return false
	case ref.kind == clock:
		return sameTime(ref, got)
	case ref.kind == chain || ref.kind == combined && ref.name != "∖":
		return ref.name == got.name && c.sameItems(ref.args, got.args)
	}
	return ref.name == got.name && slices.EqualFunc(ref.args, got.args, c.equal)
}

// narrows reports whether a condition makes an answer say less than a
// reference that has none: it covers some cases only, or part of a curve.
func narrows(condition string, ref *node) bool {
	return ref.kind == relation && !isAssignment(ref) ||
		slices.ContainsFunc(strings.Fields(condition), func(word string) bool { return listed(caseWords, word) })
}

// isPoint reports whether n is a named point, as P(2, 3) is.
func isPoint(n *node) bool { return n.kind == opaque && len(n.args) > 1 && n.name[0] <= 'Z' }

func (c *comparer) sameWords(ref, got *node) bool {
	if ref.kind == letters && got.kind == letters && len(ref.name) == 2 {
		// xy is yx, but the order of points or options may matter.
		return ref.name == got.name || ref.name != strings.ToUpper(ref.name) && c.sameValue(ref, got)
	}
	textual := func(n *node) bool { return n.kind == words || n.kind == letters }
	same := textual(ref) && textual(got) && strings.EqualFold(ref.name, got.name)
	c.unsettled = c.unsettled || !same
	return same
}

func (c *comparer) proportional(ref, got []*node) bool {
	if len(ref) == 2 {
		return c.sameValue(newNode(ratio, "", ref...), newNode(ratio, "", got...))
	}
	refTotal, gotTotal := fold("+", ref), fold("+", got)
	return slices.EqualFunc(ref, got, func(a, b *node) bool { return c.sameValue(quotient(a, refTotal), quotient(b, gotTotal)) })
}

func (c *comparer) sameExpression(ref, got *node) bool {
	if c.sameValue(ref, got) {
		return true
	}
	if bare := withoutUnitLetters(got); bare != nil && ref.isConstant() {
		return c.sameValue(ref, bare)
	}
	if bare := withoutUnitLetters(ref); bare != nil && got.isConstant() && bare.has(func(n *node) bool { return n.place != nil }) {
		return c.sameValue(bare, got)
	}
	renamed := withParameterOf(ref, got)
	return renamed != nil && c.sameValue(ref, renamed)
}

// withParameterOf renames the one letter whose name the writer was free to
// choose, the integer in kπ or a constant c, to the reference's. It returns
// nil if the two differ in any other letter.
func withParameterOf(ref, got *node) *node {
	ours, theirs := ref.variables(), got.variables()
	onlyRef := slices.DeleteFunc(slices.Clone(ours), func(name string) bool { return slices.Contains(theirs, name) })
	onlyGot := slices.DeleteFunc(theirs, func(name string) bool { return slices.Contains(ours, name) })
	if len(onlyRef) != 1 || len(onlyGot) != 1 {
		return nil
	}
	both := func(names ...string) bool {
		return slices.Contains(names, onlyRef[0]) && slices.Contains(names, onlyGot[0])
	}
	periodic := both("k", "m", "n") && (ref.mentions("π") || ref.calls("°"))
	if constant := both("c", "C", "K", "c_1", "C_1") && len(ours) > 1; !constant && !periodic {
		return nil
	}
	return got.substitute(onlyGot[0], newNode(symbol, onlyRef[0]))
}

func (c *comparer) sameCollection(ref, got *node) bool {
	switch {
	case ref.kind == tuple:
		return c.listsTuple(got, ref, func(item, component *node) bool { return c.equal(component, item) })
	case got.kind == tuple && c.listsTuple(ref, got, c.equal):
		return true
	case isAssignment(ref) && ref.args[1].isCollection():
		return c.equal(ref.args[1], got)
	case isAssignment(got) && got.args[1].isCollection():
		return c.equal(ref, got.args[1])
	}
	refs, gots := members(ref), members(got)
	if len(gots) > 1 && slices.ContainsFunc(gots, func(n *node) bool { return n.kind == provided }) != (refs != nil && refs[0].kind == provided) {
		// Values that hold in different cases are not those values together.
		c.unsettled = true
		return false
	}
	if c.sameItems(refs, gots) {
		return true
	}
	// Repeats count in a bare list, as in 1, 1, 2, but not in a set or beside one value.
	if ref.kind == list && got.kind == list && c.repeats(refs) {
		return false
	}
	return all(refs, func(r *node) bool { return slices.ContainsFunc(gots, func(g *node) bool { return c.equal(r, g) }) }) &&
		all(gots, func(g *node) bool { return slices.ContainsFunc(refs, func(r *node) bool { return c.equal(r, g) }) })
}

func members(n *node) []*node {
	switch {
	case n.isCollection():
		return n.args
	case n.kind == letters && strings.Trim(n.name, "ABCDE") == "" && slices.IsSorted([]byte(n.name)):
		// ABD is a choice of three options.
		return n.args[0].args
	}
	return []*node{n}
}

func (c *comparer) repeats(items []*node) bool {
	for i, item := range items {
		if slices.ContainsFunc(items[:i], func(earlier *node) bool { return c.equal(bare(earlier), bare(item)) }) {
			return true
		}
	}
	return false
}

// bare returns a value without its label.
func bare(n *node) *node {
	if isAssignment(n) {
		return n.args[1]
	}
	return n
}

// listsTuple reports whether a collection spells out a tuple: as its only
// member, as labelled values, or as three or more values in order. Two bare
// values are not a pair, since (a, b) may be an interval.
func (c *comparer) listsTuple(collection, t *node, equal func(item, component *node) bool) bool {
	items := collection.args
	if len(items) > 0 && all(items, func(item *node) bool { return (item.kind == tuple || item.kind == list) && equal(item, t) }) {
		return true
	}
	if len(items) == 1 {
		return equal(items[0], t)
	}
	if !collection.is(list, ",") || len(items) < 3 && !all(items, isAssignment) {
		return false
	}
	if isSolution(items) {
		order := func(n *node) int { return strings.Index("xyz", n.args[0].name) }
		if all(t.args, isAssignment) {
			order = func(n *node) int {
				return slices.IndexFunc(t.args, func(m *node) bool { return m.args[0].name == n.args[0].name })
			}
		}
		if all(items, func(n *node) bool { return order(n) >= 0 }) {
			items = slices.SortedFunc(slices.Values(items), func(a, b *node) int { return order(a) - order(b) })
		}
	}
	return slices.EqualFunc(items, t.args, equal)
}

// sameItems pairs each reference item with an equal one of its own.
func (c *comparer) sameItems(refs, gots []*node) bool {
	if len(refs) != len(gots) {
		return false
	}
	unpaired := slices.Clone(gots)
	for _, ref := range refs {
		i := slices.IndexFunc(unpaired, func(got *node) bool { return c.equal(ref, got) })
		if i < 0 {
			return false
		}
		unpaired = slices.Delete(unpaired, i, i+1)
	}
	return true
}
