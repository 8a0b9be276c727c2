package pairwise

import (
	"math"
	"slices"
)

// duels are the schedules that show a pair in both orders, and count it only
// if both came back: one order alone cannot tell quality from position. A
// text's score is its mean outcome. An anchor meets every other text, and gets 0.
//
// OpenRS's code calls (+, 0) a win but (0, −) a tie, so that its verdict changes
// when its arguments swap. Here a winner needs both orders. Writing-Zero does
// not say what its reference gets, or what a lost vote does; those rules are ours.
type duels struct {
	anchored bool
	outcome  outcome
}

// An outcome is what a text earns from its comparison with another, forth, and
// the reverse of that, back. It reports false if too many calls were lost to say.
type outcome func(forth, back comparison) (float64, bool)

// preference is OpenRS's outcome: the mean margin if both orders name the same winner, else 0.
func preference(forth, back comparison) (float64, bool) {
	settled := forth.settled && back.settled
	if !agree(forth, back) {
		return 0, settled
	}
	return (forth.margin - back.margin) / 2, settled
}

func agree(forth, back comparison) bool { return forth.margin*back.margin < 0 }

// unanimous returns BRPO's outcome: 1 for winning every vote, −1 for losing every one.
func unanimous(undecided float64) outcome {
	return func(forth, back comparison) (float64, bool) {
		if slices.ContainsFunc(forth.ballots, ballot.lost) || slices.ContainsFunc(back.ballots, ballot.lost) {
			return 0, false
		}
		var net float64
		for i := range forth.ballots {
			net += sign(forth.ballots[i].margin) - sign(back.ballots[i].margin)
		}
		if math.Abs(net) < float64(2*len(forth.ballots)) {
			return undecided, true
		}
		return sign(net), true
	}
}

func (d duels) pairs(n, drawn int) []pair {
	if !d.anchored {
		return everyPair(n)
	}
	var pairs []pair
	for i := range n {
		if i != drawn {
			pairs = append(pairs, pair{i, drawn}, pair{drawn, i})
		}
	}
	return pairs
}

func (d duels) rank(n, drawn int, comparisons []comparison) standings {
	table := standings{scores: make([]float64, n), reason: func(text int) string { return d.reason(text == drawn) }}
	fought := make([]float64, n)
	for duel := range slices.Chunk(comparisons, 2) {
		forth, back := duel[0], duel[1]
		x, ok := d.outcome(forth, back)
		if !ok {
			continue
		}
		if table.scores[forth.a] += x; !d.anchored {
			table.scores[forth.b] -= x
		}
		fought[forth.a]++
		fought[forth.b]++
		table.bias += (forth.margin + back.margin) / 2
		if table.duels++; !agree(forth, back) {
			table.undecided++
		}
	}
	for i := range n {
		table.scores[i] /= fought[i] // NaN for a text with no duel
	}
	table.bias /= float64(max(table.duels, 1))
	return table
}

func (d duels) reason(drawn bool) string {
	switch {
	case !d.anchored:
		return "the mean outcome against the others, in both orders"
	case drawn:
		return "drawn as the anchor"
	}
	return "the outcome against the anchor, in both orders"
}
