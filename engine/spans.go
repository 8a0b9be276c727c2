package engine

import (
	"slices"
	"unicode/utf8"

	"github.com/assay/assay"
)

// alignSpans moves a column's spans from the text that its scorer saw to the
// text that the row gave. They differ by any thinking that was put back in front.
func (s *sheet) alignSpans(c *column, given *assay.Group) {
	for i := range s.scores[c.index] {
		score, r := &s.scores[c.index][i], &given.Rollouts[i]
		if len(score.Spans) == 0 {
			continue
		}
		text := r.Text
		for _, m := range r.Messages {
			if r.Text == "" && m.Role == "assistant" {
				text = m.Content
			}
		}
		added := utf8.RuneCountInString(s.group.Rollouts[i].Text) - utf8.RuneCountInString(text)
		score.Spans = slices.Clone(score.Spans) // Equal rollouts may share theirs.
		for k := range score.Spans {
			span := &score.Spans[k]
			span.Start, span.End = max(span.Start-added, 0), max(span.End-added, 0)
		}
	}
}
