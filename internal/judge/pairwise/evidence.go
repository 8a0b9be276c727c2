package pairwise

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"math"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
)

// An account tells each text of a group how it came by its score.
type account struct {
	standings
	rubric  string
	entries []entry // by text
	// failure is the error of the group's first lost call, which may have cost others their scores.
	failure string
}

type entry struct {
	// hash names the text. An index would not, once gates have removed rollouts.
	hash        string
	comparisons []any
	// failure is the first of the text's calls that was lost, if any was.
	failure assay.Score
}

func newAccount(texts []string, comparisons []comparison, table standings, rubric string) account {
	entries := make([]entry, len(texts))
	for i, text := range texts {
		sum := sha256.Sum256([]byte(text))
		entries[i].hash = hex.EncodeToString(sum[:4])
	}
	note := func(c comparison, own, opponent int, position string, margin float64) {
		e, evidence := &entries[own], c.grounds()
		evidence["opponent"], evidence["opponent_starts"] = entries[opponent].hash, prose.Shorten(texts[opponent], 48)
		if evidence["position"] = position; c.settled {
			evidence["margin"] = tidy(margin)
		}
		e.comparisons = append(e.comparisons, evidence)
		for _, b := range c.ballots {
			if e.failure.Error == "" {
				e.failure = b.failure
			}
		}
	}
	var failure string
	for _, c := range comparisons {
		note(c, c.a, c.b, "A", c.margin)
		note(c, c.b, c.a, "B", -c.margin)
		failure = cmp.Or(failure, entries[c.a].failure.Error)
	}
	return account{table, rubric, entries, failure}
}

func (a account) score(text int) assay.Score {
	e, x := a.entries[text], a.scores[text]
	evidence := assay.Evidence{"hash": e.hash, "comparisons": e.comparisons}
	if a.rubric != "" {
		evidence["rubric"] = a.rubric
	}
	if math.IsNaN(x) {
		return assay.Score{Error: cmp.Or(e.failure.Error, a.failure), Evidence: evidence}
	}
	evidence["reason"], evidence["bias"] = a.reason(text), tidy(a.bias)
	return assay.Score{Value: &x, Evidence: evidence}
}

// grounds returns a new map of what the jurors said.
func (c comparison) grounds() assay.Evidence {
	if len(c.ballots) == 1 {
		return c.ballots[0].evidence()
	}
	var votes []any
	for _, b := range c.ballots {
		vote := b.evidence()
		if vote["model"] = b.model; !b.lost() {
			vote["margin_for_a"] = tidy(b.margin)
		}
		votes = append(votes, vote)
	}
	return assay.Evidence{"votes": votes}
}

func (b ballot) evidence() assay.Evidence {
	if !b.lost() {
		return maps.Clone(b.grounds)
	}
	evidence := assay.Evidence{"error": b.failure.Error}
	maps.Copy(evidence, b.grounds)
	maps.Copy(evidence, b.failure.Evidence)
	return evidence
}

// tidy rounds a number for reading. Adding 0 turns −0 into 0.
func tidy(x float64) float64 { return math.Round(x*1e4)/1e4 + 0 }
