package math

import (
	"math/big"
	"slices"
)

// A node is a parsed answer, or part of one. Nodes are never changed once built.
type node struct {
	kind kind
	name string
	args []*node
	// size counts the nodes below, a shared one as often as a walk meets it.
	size int

	// For a number: its value and, if it was written with a decimal point,
	// the count of its significant digits and the value of its last place.
	value  *big.Rat
	digits int
	place  *big.Rat
	// spaced marks a symbol that has a space before it, as a unit would.
	spaced bool
}

type kind uint8

// The comments give each kind's name and args.
const (
	// Expressions, which have a numeric value.
	number  kind = iota
	symbol       // a variable, or one of the constants π, e and i
	call         // a known function or operator, and its operands
	opaque       // an unknown function such as f, and its arguments
	series       // "∑" or "∏"; the index, its first and last value, and the term
	ratio        // the terms of a:b:c
	letters      // a run of letters that may be a word or a product; that product

	// Other single values.
	infinity
	reals
	words    // prose, normalised
	numeral  // digits and base, as "34_7"
	clock    // "am", "pm" or ""; the minutes after midnight
	measured // the words of a unit; the quantity
	rounded  // a value, and the approximation written after it
	lettered // the letter of a multiple-choice option, and its value
	provided // a condition, normalised; the value it applies to

	// Collections.
	list     // "or" or ","; the items, in no particular order
	set      // the members
	tuple    // the components
	interval // its brackets, as "[)"; the two ends
	matrix   // a tuple for each row
	combined // "∪", "∩" or "∖"; two sets
	builder  // the condition of {x | …}

	// Statements.
	relation // one of = ≠ < ≤ > ≥ ∈ ∉; the two sides
	chain    // the relations in a < b < c
)

func newNode(k kind, name string, args ...*node) *node {
	n := &node{kind: k, name: name, args: args}
	for _, arg := range args {
		n.size += 1 + arg.size
	}
	return n
}

func newCall(name string, args ...*node) *node { return newNode(call, name, args...) }

func newInt(n int64) *node { return &node{kind: number, value: big.NewRat(n, 1)} }

func negation(n *node) *node { return newCall("neg", n) }

func difference(a, b *node) *node { return newCall("+", a, negation(b)) }

func quotient(a, b *node) *node { return newCall("*", a, newCall("inv", b)) }

// fold applies an operator to one or more operands.
func fold(operator string, operands []*node) *node {
	if len(operands) == 1 {
		return operands[0]
	}
	return newCall(operator, operands...)
}

func (n *node) is(k kind, name string) bool { return n.kind == k && n.name == name }

func (n *node) isExpression() bool { return n.kind <= letters }

func (n *node) isCollection() bool { return n.kind == list || n.kind == set }

func (n *node) isInteger() bool { return n.kind == number && n.place == nil && n.value.IsInt() }

func (n *node) isVariable() bool {
	return n.kind == symbol && n.name != "π" && n.name != "e" && n.name != "i"
}

// has reports whether the node or any below it passes the test.
func (n *node) has(test func(*node) bool) bool {
	return test(n) || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.has(test) })
}

func (n *node) calls(names ...string) bool {
	return n.has(func(m *node) bool { return m.kind == call && slices.Contains(names, m.name) })
}

func (n *node) mentions(name string) bool {
	return n.has(func(m *node) bool { return m.is(symbol, name) })
}

func (n *node) isConstant() bool { return !n.has((*node).isVariable) }

// variables returns the names of the variables, sorted.
func (n *node) variables() []string {
	var names []string
	n.has(func(m *node) bool {
		if m.isVariable() {
			names = append(names, m.name)
		}
		return false
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// rewrite returns a copy in which each node, leaves first, is what change makes of it.
func (n *node) rewrite(change func(*node) *node) *node {
	if len(n.args) == 0 {
		return change(n)
	}
	args := make([]*node, len(n.args))
	for i, arg := range n.args {
		args[i] = arg.rewrite(change)
	}
	return change(newNode(n.kind, n.name, args...))
}

func (n *node) substitute(name string, with *node) *node {
	return n.rewrite(func(m *node) *node {
		if m.is(symbol, name) {
			return with
		}
		return m
	})
}

// infinite returns 1 for ∞, −1 for −∞ and 0 for anything else.
func (n *node) infinite() int {
	switch {
	case n.kind == infinity:
		return 1
	case n.is(call, "neg"):
		return -n.args[0].infinite()
	}
	return 0
}

func all(nodes []*node, test func(*node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !test(n) })
}
