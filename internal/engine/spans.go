package engine

import (
	"slices"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/stats"
)

// alignSpans moves a column's spans from the text that its scorer saw to the
// text that the row gave. They differ by any thinking that was put back in front.
func (s *sheet) alignSpans(c *column, given *assay.Group) {
	for i := range s.scores[c.index] {
		score, r := &s.scores[c.index][i], &given.Rollouts[i]
		if len(score.Spans) == 0 {
			continue
		}
		added := utf8.RuneCountInString(s.group.Rollouts[i].Text) - givenLength(r)
		score.Spans = slices.Clone(score.Spans) // Equal rollouts may share theirs.
		for k := range score.Spans {
			span := &score.Spans[k]
			span.Start, span.End = max(span.Start-added, 0), max(span.End-added, 0)
		}
	}
}

// givenLength counts the code points of the text that a row gave for a rollout.
func givenLength(r *assay.Rollout) int {
	text := r.Text
	for _, m := range r.Messages {
		if r.Text == "" && m.Role == "assistant" {
			text = m.Content
		}
	}
	return utf8.RuneCountInString(text)
}

// steps returns the spans of the recipe's span_reward, or nil if it does not apply.
func (e *Engine) steps(s *sheet, given *assay.Group) *advantage.Steps {
	scores := s.scores[e.spanColumn.index]
	if scores == nil {
		return nil
	}
	steps := &advantage.Steps{Spans: make([][]assay.Span, len(scores)), Lengths: make([]int, len(scores))}
	for _, c := range e.columns[:e.spanColumn.index] {
		steps.Reward += stats.Count(!c.gate)
	}
	for i, score := range scores {
		// A frozen reference rescales the copy.
		steps.Spans[i], steps.Lengths[i] = slices.Clone(score.Spans), givenLength(&given.Rollouts[i])
	}
	return steps
}
