package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/toolplan"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// A planReport is what `assay plan --json` prints.
type planReport struct {
	Overall    toolplan.Metrics            `json:"overall"`
	Categories map[string]toolplan.Metrics `json:"categories,omitempty"`
	Rejected   failures                    `json:"rejected,omitempty"`
	Unanswered failures                    `json:"unanswered,omitempty"`
	Unjudged   failures                    `json:"unjudged,omitempty"`

	tools []string
}

func (r *planReport) measure(name string, s *toolplan.Settings, groups []*assay.Group, results []assay.Result) {
	var all []assay.Score
	byCategory := map[string][]assay.Score{}
	for i, g := range groups {
		column, _ := g.Field("category")
		category, _ := reward.Text(column)
		category = strings.ToLower(strings.TrimSpace(category))
		for j, outcome := range results[i].Rollouts {
			score, applies := outcome.Scores[name]
			switch {
			case !applies:
				continue
			case g.Rollouts[j].NoText:
				r.Unanswered.addCall("item "+itemName(g, i), cmp.Or(reward.FailureOf(&g.Rollouts[j]), "no text"))
				continue
			case score.Error != "":
				r.Unjudged.addCall("item "+itemName(g, i), score.Error)
			}
			if all = append(all, score); category != "" {
				byCategory[category] = append(byCategory[category], score)
			}
		}
	}
	r.Overall, r.tools, r.Categories = s.Measure(all), s.ToolNames(), map[string]toolplan.Metrics{}
	for category, scores := range byCategory {
		r.Categories[category] = s.Measure(scores)
	}
}

func (r *planReport) String() string {
	figure := func(x *float64, scale float64, format string) string {
		if x == nil {
			return "-"
		}
		return fmt.Sprintf(format, scale**x)
	}
	scores := [][]string{{"category", "answers", "score", "success", "missed", "calls", "invalid", "no calls"}}
	adoption := [][]string{append([]string{"adoption"}, r.tools...)}
	add := func(label string, m toolplan.Metrics) {
		scores = append(scores, []string{
			label, prose.Number(m.Answers), figure(m.FinalScore, 1, "%.1f"), figure(m.SuccessRate, 100, "%.1f%%"), figure(m.MissedImages, 1, "%.2f"),
			prose.Number(m.Calls), prose.Number(m.InvalidCalls), prose.Number(m.WithoutCalls),
		})
		if m.Answers > 0 {
			shares := []string{label}
			for _, tool := range r.tools {
				shares = append(shares, percentage(m.Adoption[tool]))
			}
			adoption = append(adoption, shares)
		}
	}
	add("overall", r.Overall)
	for _, category := range slices.Sorted(maps.Keys(r.Categories)) {
		add(prose.Printable(prose.Shorten(category, 24)), r.Categories[category])
	}
	var notes []string
	note := func(n int, noun, rest string) {
		if n > 0 {
			notes = append(notes, prose.Count(n, noun)+" "+rest)
		}
	}
	note(r.Overall.Empty, "answer", "empty, and scored 0")
	note(r.Overall.CaptionJudged, "answer", "judged by captions, not images")
	leftOut := listFailures("Unanswered, and left out", r.Unanswered) + listFailures("Unjudged, and left out", r.Unjudged) + listFailures("Rejected rows", r.Rejected)
	return joinParagraphs(aligned(scores), aligned(adoption), leftOut, listNotes(append(notes, "these scores are not comparable with ATP-Bench's published ones")))
}
