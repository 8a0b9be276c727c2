package pointwise

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// A matching holds the credit that each label of an answer could earn.
type matching struct {
	got, want []label
	links     []link // the rules' come first
}

// A link offers credit for pairing two labels, given by their places.
type link struct {
	got, want  int
	credit     float64
	by, reason string
}

// ruleCredit is 1 for the same code or text, ½ for the same category and 0 for
// two other codes. Any other pair is undecided.
func ruleCredit(a, b label) (credit float64, decided bool) {
	switch {
	case a.identity() == b.identity():
		return 1, true
	case a.code == nil || b.code == nil:
		return 0, false
	case a.code.category == b.code.category:
		return 0.5, true
	}
	return 0, true
}

func matchByRule(got, want []label) *matching {
	m := &matching{got: got, want: want}
	for g := range got {
		for w := range want {
			if credit, _ := ruleCredit(got[g], want[w]); credit > 0 {
				m.links = append(m.links, link{got: g, want: w, credit: credit, by: "rule"})
			}
		}
	}
	return m
}

// open returns the places of the labels that have no full match, and that are
// in an undecided pair with another such.
func (m *matching) open() (got, want []int) {
	fullGot, fullWant := map[int]bool{}, map[int]bool{}
	for _, l := range m.links {
		if l.credit == 1 {
			fullGot[l.got], fullWant[l.want] = true, true
		}
	}
	for g := range m.got {
		for w := range m.want {
			if _, decided := ruleCredit(m.got[g], m.want[w]); !decided && !fullGot[g] && !fullWant[w] {
				got, want = append(got, g), append(want, w)
			}
		}
	}
	slices.Sort(want)
	return slices.Compact(got), slices.Compact(want)
}

// pairs picks links one to one: full credit before half, and a rule's before a
// judge's. For the rules alone that is the best choice, as categories do not
// overlap. A judge's link displaces two halves at most, so it never lowers the sum.
func (m *matching) pairs() (pairs []link) {
	for _, l := range slices.SortedStableFunc(slices.Values(m.links), func(a, b link) int { return cmp.Compare(b.credit, a.credit) }) {
		if !slices.ContainsFunc(pairs, func(p link) bool { return p.got == l.got || p.want == l.want }) {
			pairs = append(pairs, l)
		}
	}
	return pairs
}

// f1 is the harmonic mean of credit/got and credit/want.
func f1(credit float64, got, want int) float64 { return 2 * credit / float64(got+want) }

func (m *matching) score() assay.Score {
	if len(m.got) == 0 {
		return reward.Wrong("no answer: it names no label")
	}
	var credit float64
	matches := []any{}
	for _, l := range m.pairs() {
		credit += l.credit
		match := assay.Evidence{"answer": reward.Excerpt(m.got[l.got].text), "reference": reward.Excerpt(m.want[l.want].text), "credit": l.credit, "by": l.by}
		if l.reason != "" {
			match["reason"] = l.reason
		}
		matches = append(matches, match)
	}
	return reward.Value(f1(credit, len(m.got), len(m.want)), assay.Evidence{
		"reason":    fmt.Sprintf("credit %v, with %d given and %d wanted", credit, len(m.got), len(m.want)),
		"precision": credit / float64(len(m.got)),
		"recall":    credit / float64(len(m.want)),
		"matches":   matches,
	})
}
