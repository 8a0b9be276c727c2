package eval

import (
	"cmp"
	"math"
	"slices"
)

// scorerFigures are PPE's figures for a recipe that scores each response, as
// means over the sets. A response with a missing score ranks last.
func (m *measurement) scorerFigures() []Figure {
	figures := []Figure{{Name: "roc auc"}, {Name: "best of k, highest"}, {Name: "best of k, at the end"}, {Name: "best of k, squared gap to the oracle"}}
	sets, rows := m.categories(), map[string][][]point{}
	for i, c := range m.set.Cases {
		rows[c.Category] = append(rows[c.Category], scaled(c, &m.run.Findings[i]))
	}
	for _, name := range sets {
		highest, end, gap := bestOfK(rows[name])
		for k, x := range []float64{areaUnderROC(slices.Concat(rows[name]...)), highest, end, gap} {
			figures[k].Value += x / float64(len(sets))
		}
	}
	return figures
}

type point struct{ score, label float64 }

// scaled returns a case's responses in their shuffled order, with scores from 0 to 1.
func scaled(c *Case, f *Finding) []point {
	low, high := math.Inf(1), math.Inf(-1)
	for _, s := range f.Scores {
		if !math.IsNaN(s.Reward) && !s.Barred {
			low, high = min(low, s.Reward), max(high, s.Reward)
		}
	}
	points := make([]point, len(f.Order))
	for k, i := range f.Order {
		points[k] = point{-1, c.Labels[i]}
		if s := f.Scores[i]; !math.IsNaN(s.Reward) && !s.Barred {
			points[k].score = (s.Reward - low) / cmp.Or(high-low, 1)
		}
	}
	return points
}

// areaUnderROC is the chance that a right response outscores a wrong one, with ties as half.
func areaUnderROC(points []point) float64 {
	slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.score, b.score) })
	var area, rights, wrongs float64
	for i := 0; i < len(points); {
		var good, bad float64
		for score := points[i].score; i < len(points) && points[i].score == score; i++ {
			good, bad = good+points[i].label, bad+1-points[i].label
		}
		area += good * (wrongs + bad/2)
		rights, wrongs = rights+good, wrongs+bad
	}
	return area / max(rights*wrongs, 1)
}

// bestOfK describes the curve of how often the top score among the first k responses is right.
func bestOfK(rows [][]point) (highest, end, gap float64) {
	longest := len(slices.MaxFunc(rows, func(a, b []point) int { return len(a) - len(b) }))
	picked, oracle := make([]float64, longest), make([]float64, longest)
	for _, row := range rows {
		best, possible := row[0], 0.0
		for k := range longest {
			p := row[min(k, len(row)-1)]
			if possible = max(possible, p.label); p.score > best.score {
				best = p
			}
			picked[k] += best.label / float64(len(rows))
			oracle[k] += possible / float64(len(rows))
		}
	}
	for k := range longest {
		gap += (oracle[k] - picked[k]) * (oracle[k] - picked[k]) / float64(longest)
	}
	return slices.Max(picked), picked[longest-1], gap
}
