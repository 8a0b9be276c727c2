package math

import (
	"slices"
	"strings"
)

// relate builds the statement that the signs between the sides make.
func relate(sides []*node, signs []string) *node {
	if len(signs) == 0 {
		return sides[0]
	}
	if !slices.ContainsFunc(signs, func(sign string) bool { return sign != "=" && sign != "≈" }) {
		return equate(sides, signs)
	}
	relations := make([]*node, len(signs))
	for i, sign := range signs {
		relations[i] = newNode(relation, sign, sides[i], sides[i+1])
	}
	if len(relations) == 1 {
		return relations[0]
	}
	return newNode(chain, "", relations...)
}

// equate reduces a chain of equalities to its first and last side. An
// approximation at the end is kept beside the exact value before it.
func equate(sides []*node, signs []string) *node {
	last := len(sides) - 1
	value := sides[last]
	if signs[last-1] == "≈" && !isLabel(sides[last-1]) {
		last--
		value = newNode(rounded, "", sides[last], value)
	}
	first := sides[0]
	switch {
	case last == 0 || first.isConstant() && !isLabel(first) && value.isConstant():
		return value
	case last > 1 && all(sides[:last], (*node).isVariable) && value.isConstant():
		// a = b = 1 gives a value to each letter.
		assignments := make([]*node, last)
		for i := range assignments {
			assignments[i] = newNode(relation, "=", sides[i], value)
		}
		return newNode(list, ",", assignments...)
	case first.kind == tuple && value.kind == tuple && len(first.args) == len(value.args) && isLabel(first):
		components := make([]*node, len(first.args))
		for i := range components {
			components[i] = newNode(relation, "=", first.args[i], value.args[i])
		}
		return newNode(tuple, "", components...)
	case value.isVariable() && first.isConstant() && !isLabel(first):
		return newNode(relation, "=", value, first)
	}
	return newNode(relation, "=", first, value)
}

// isLabel reports whether the left of an equation only names its right, as
// x, f(x), AB, |AB|, NO/BO and (x, y) do. 2x + z and xy name nothing.
func isLabel(n *node) bool {
	switch n.kind {
	case symbol:
		return n.name != "π"
	case opaque, words:
		return true
	case tuple, ratio, combined:
		return all(n.args, isLabel)
	case call:
		if n.name == "*" && !n.calls("inv") {
			return all(n.args, func(m *node) bool { return isLabel(m) && m.name != strings.ToLower(m.name) })
		}
		return (n.name == "*" || n.name == "inv" || n.name == "abs") && all(n.args, isLabel)
	}
	return false
}

func isAssignment(n *node) bool { return n.is(relation, "=") && isLabel(n.args[0]) }

// isSolution reports whether a list gives one value each to several letters.
func isSolution(items []*node) bool {
	seen := map[string]bool{}
	return all(items, func(n *node) bool {
		if !isAssignment(n) || n.args[0].kind != symbol || seen[n.args[0].name] {
			return false
		}
		seen[n.args[0].name] = true
		return true
	})
}

// solutions regroups "p=5, q=2; p=7, q=2" into one list for each solution.
// Other lists are returned as they are.
func solutions(items []*node) []*node {
	sameLetter := func(a, b *node) bool { return isAssignment(b) && b.args[0].is(symbol, a.args[0].name) }
	if !isAssignment(items[0]) {
		return items
	}
	size := 1 + slices.IndexFunc(items[1:], func(n *node) bool { return sameLetter(items[0], n) })
	if size < 2 || !isSolution(items[:size]) {
		return items
	}
	var grouped []*node
	for solution := range slices.Chunk(items, size) {
		if !slices.EqualFunc(items[:size], solution, sameLetter) {
			return items
		}
		grouped = append(grouped, newNode(list, ",", solution...))
	}
	return grouped
}

// expandSigns returns an item once for each choice of its ± signs, or nil if
// there are too many. The signs are independent unless a ∓ ties them together.
func expandSigns(item *node) []*node {
	signs := 0
	item.has(func(n *node) bool {
		if n.is(call, "±") {
			signs++
		}
		return false
	})
	tied := item.calls("∓")
	if tied {
		signs = 1
	}
	if signs > maxSigns {
		return nil
	}
	variants := make([]*node, 1<<signs)
	for choice := range variants {
		bit := 0
		variants[choice] = item.rewrite(func(n *node) *node {
			if !n.is(call, "±") && !n.is(call, "∓") {
				return n
			}
			minus := choice>>bit&1 == 1
			if !tied {
				bit++
			}
			if minus == (n.name == "±") {
				return negation(n.args[0])
			}
			return n.args[0]
		})
	}
	return variants
}
