package synth

import (
	"slices"
	"strconv"
)

// A node is an entity in a question. The root is the answer, and each other
// node is a clue to its parent. Only a leaf can be named.
type node struct {
	edge  // from the parent; to is the entity meant
	clues []*node
	// A leaf with a fact or a span is described by it, and not named.
	fact *fact
	span *span
}

// A fact is what a passage says of an entity, with the name left out between before and after.
type fact struct{ before, after string }

// A span is the numbers from low to high.
type span struct{ low, high int }

func (s span) holds(e *entity) bool {
	x, ok := number(e)
	return ok && float64(s.low) <= x && x <= float64(s.high)
}

// number returns the value of an entity whose name is a number.
func number(e *entity) (float64, bool) {
	if e.name == "" || e.name[0] < '0' || e.name[0] > '9' {
		return 0, false
	}
	x, err := strconv.ParseFloat(e.name, 64)
	return x, err == nil
}

// hidden reports whether a question has a letter in the node's place.
func (n *node) hidden() bool { return len(n.clues) > 0 || n.fact != nil }

func (n *node) named() bool { return !n.hidden() && n.span == nil }

// nodes returns the tree, parents first.
func (n *node) nodes() []*node {
	all := []*node{n}
	for _, clue := range n.clues {
		all = append(all, clue.nodes()...)
	}
	return all
}

func (n *node) has(e *entity) bool {
	return n.to == e || slices.ContainsFunc(n.clues, func(clue *node) bool { return clue.has(e) })
}

// ends returns the subject and the object of a clue to n.
func (n *node) ends(clue *node) (subject, object *node) {
	if clue.inverse {
		return clue, n
	}
	return n, clue
}

// A set holds entities. Nil stands for all of them.
type set map[*entity]bool

// solve returns the entities that fit what a question says of a node, leaving
// out one clue if without is not nil. Two letters may stand for one entity.
func (g *Graph) solve(n, without *node) set {
	if len(n.clues) == 0 {
		return g.leaf(n)
	}
	var found set
	for _, clue := range n.clues {
		if clue == without {
			continue
		}
		narrowed := set{}
		g.follow(clue, g.solve(clue, without), func(e *entity) {
			if (found == nil || found[e]) && e.mayBe(n.to.kind()) {
				narrowed[e] = true
			}
		})
		found = narrowed
	}
	return found
}

func (g *Graph) leaf(n *node) set {
	found := set{n.to: true}
	switch {
	case n.span != nil:
		for _, e := range g.entities {
			if n.span.holds(e) {
				found[e] = true
			}
		}
	case n.fact == nil:
		for _, e := range g.called(n.to.name) {
			found[e] = true
		}
	}
	return found
}

// follow visits whatever has a clue's relation to one of its candidates.
func (g *Graph) follow(clue *node, candidates set, visit func(*entity)) {
	for e := range candidates {
		for _, back := range e.edges {
			if back.relation == clue.relation && back.inverse != clue.inverse {
				visit(back.to)
			}
		}
	}
	if candidates != nil {
		return
	}
	for _, pair := range clue.relation.pairs {
		near, far := pair[0], pair[1]
		if clue.inverse {
			near, far = far, near
		}
		if far.mayBe(clue.to.kind()) {
			visit(near)
		}
	}
}

func (g *Graph) unique(root *node) bool { return len(g.solve(root, nil)) == 1 }

// spare reports whether a question would have one answer with a clue fewer.
func (g *Graph) spare(root *node) bool {
	return slices.ContainsFunc(root.nodes()[1:], func(clue *node) bool { return len(g.solve(root, clue)) == 1 })
}
