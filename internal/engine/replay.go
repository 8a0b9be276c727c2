package engine

import (
	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/recorded"
)

// neverAsked stands for a score that a replay needs and the run skipped.
var neverAsked = assay.Missing("skipped in the run", "a gate or `truncated: mask` stopped the rollout, and this recipe does not; only `assay score` can give the value")

// recall fills a column with a run's stored scores, in place of [sheet.fill].
func (s *sheet) recall(c *column, past *recorded.Group) {
	scores := make([]assay.Score, len(past.Rollouts))
	for i, outcome := range past.Rollouts {
		stored, applied := outcome.Scores[c.name]
		switch stored.Imputed = nil; {
		case !applied:
			return
		case past.OwnRecipe:
			scores[i] = stored
		case s.matrix.Status[i] != advantage.Passed:
			scores[i].Skipped = true
		case stored.Skipped:
			scores[i] = neverAsked
		default:
			scores[i] = stored
		}
	}
	s.scores[c.index] = scores
}

// forgiveSkips takes back [neverAsked] where a later gate made the score needless.
func (s *sheet) forgiveSkips(columns []*column) {
	for _, c := range columns {
		for i, score := range s.scores[c.index] {
			status := s.matrix.Status[i]
			if score.Error == neverAsked.Error && (status == advantage.Failed || status == advantage.Excluded && !c.gate) {
				s.scores[c.index][i] = assay.Score{Skipped: true}
			}
		}
	}
}
