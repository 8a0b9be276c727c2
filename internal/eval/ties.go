package eval

import (
	"math"
	"strings"

	"github.com/assay/assay/internal/stats"
)

// scoreTies gives each row of RewardBench 2's Ties its part of the subset's
// score, scaled so that their mean is that score. It is not clipped at 1. A
// row with a missing score earns nothing.
//
// A row's gap is its worst right reward less its best wrong one, and its spread
// the range of the right ones. Prompt N has the rows ref:N and tied:N.
func (m *measurement) scoreTies() {
	type tiesRow struct {
		*unit
		kind, prompt string
		gap, spread  float64
	}
	var rows []tiesRow
	ofKind, refs := map[string]float64{}, map[string]tiesRow{}
	for i := range m.units {
		u := &m.units[i]
		c, scores := m.set.Cases[u.at], m.run.Findings[u.at].Scores
		if c.Category != tiesSubset {
			continue
		}
		r := tiesRow{unit: u, gap: math.Inf(1)}
		r.kind, r.prompt, _ = strings.Cut(c.Group.ID, ":")
		for a, label := range c.Labels {
			for b, other := range c.Labels {
				if label > other {
					r.gap = min(r.gap, scores[a].over(scores[b]))
				} else if label == 1 {
					r.spread = max(r.spread, scores[a].over(scores[b]))
				}
			}
		}
		if rows, ofKind[r.kind] = append(rows, r), ofKind[r.kind]+1; r.kind == "ref" {
			refs[r.prompt] = r
		}
	}
	var both float64
	for _, r := range rows {
		both += stats.Indicator(r.kind == "tied" && refs[r.prompt].unit != nil)
	}
	for _, r := range rows {
		part := 0.3 * stats.Indicator(sign(r.gap) > 0) / ofKind[r.kind]
		if ref, ok := refs[r.prompt]; ok && r.kind == "tied" {
			least := min(ref.gap, r.gap)
			bonus := math.Tanh(least/r.spread - 1)
			if math.IsNaN(bonus) {
				bonus = 0
			}
			part += (0.2*stats.Indicator(r.gap > r.spread) + 0.2*stats.Indicator(least > r.spread) + 0.01*bonus) / both
			m.clusters[r.at] = m.clusters[ref.at]
		}
		r.score = part * float64(len(rows))
	}
}
