package synth

import (
	"math/rand/v2"
	"slices"
)

const (
	minHops, maxHops = 2, 4
	// walks is how many chains are tried for one answer.
	walks = 4
	// maxConstraints bounds the clues added to a chain, and maxOptions the edges tried at one node.
	maxConstraints = 3
	maxOptions     = 16
)

// chain is the first phase. It returns a question about an answer or, with why it will not do, the last that it tried.
func (g *Graph) chain(answer *entity, rng *rand.Rand) (root *node, flaw string) {
	for range walks {
		root = &node{edge: edge{to: answer}}
		switch {
		case !walk(root, minHops+rng.IntN(maxHops-minHops+1), rng):
			flaw = deadEnd
		case !g.constrain(root, rng):
			flaw = ambiguous
		case g.spare(root):
			flaw = spareClue
		default:
			return root, ""
		}
	}
	return root, flaw
}

// walk extends a chain by up to hops edges, and reports whether it is long enough.
func walk(root *node, hops int, rng *rand.Rand) bool {
	at := root
	for hop := range hops {
		next := options(root, at, rng)
		if len(next) == 0 {
			return hop >= minHops
		}
		at.clues = []*node{{edge: next[0]}}
		at = at.clues[0]
	}
	return true
}

// options draws edges from a node to entities that the question does not have yet.
func options(root, at *node, rng *rand.Rand) []edge {
	edges := slices.DeleteFunc(slices.Clone(at.to.edges), func(e edge) bool { return root.has(e.to) })
	rng.Shuffle(len(edges), func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
	return edges[:min(len(edges), maxOptions)]
}

// constrain adds the clue that rules out the most answers until one is left. It
// passes over a clue that would do another's work, for that is a short cut past the chain.
func (g *Graph) constrain(root *node, rng *rand.Rand) bool {
	answers := len(g.solve(root, nil))
	for added := 0; answers > 1 && added < maxConstraints; added++ {
		var parent, best *node
		for _, at := range root.nodes() {
			if !at.hidden() {
				continue
			}
			for _, e := range options(root, at, rng) {
				clue := &node{edge: e}
				at.clues = append(at.clues, clue)
				if n := len(g.solve(root, nil)); n < answers && !g.spare(root) {
					answers, parent, best = n, at, clue
				}
				at.clues = at.clues[:len(at.clues)-1]
			}
		}
		if best == nil {
			break
		}
		parent.clues = append(parent.clues, best)
	}
	return answers == 1
}
