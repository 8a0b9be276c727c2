package synth

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// letters stand for hidden entities, the answer first. There is one for each node that a question can have.
const letters = "XYZWVUTS"

// terms returns what a template calls each node.
func terms(root *node) map[*node]string {
	terms, used := map[*node]string{}, 0
	for _, n := range root.nodes() {
		switch {
		case n.hidden() || n == root:
			terms[n] = strings.TrimSpace(n.to.kind() + " " + letters[used:used+1])
			used++
		case n.span != nil:
			terms[n] = fmt.Sprintf("a number from %d to %d", n.span.low, n.span.high)
		default:
			terms[n] = n.to.name
		}
	}
	return terms
}

// word writes a question as one sentence for each clue. With letters for the hidden entities
// a relation reads the same in both directions, so any graph can be worded without a grammar.
func word(root *node) string {
	terms := terms(root)
	var b strings.Builder
	for _, n := range root.nodes() {
		for _, clue := range n.clues {
			subject, object := n.ends(clue)
			fmt.Fprintf(&b, "%s %s %s. ", opening(subject, terms[subject]), clue.relation.words, terms[object])
		}
		if f := n.fact; f != nil && f.before == "" {
			b.WriteString(opening(n, terms[n]) + f.after + " ")
		} else if f != nil {
			b.WriteString(f.before + terms[n] + f.after + " ")
		}
	}
	return b.String() + "What is " + terms[root] + "?"
}

// opening returns a term as it starts a sentence. A name keeps its case, as mTOR must.
func opening(n *node, term string) string {
	if n.named() {
		return term
	}
	first, size := utf8.DecodeRuneInString(term)
	return string(unicode.ToUpper(first)) + term[size:]
}
