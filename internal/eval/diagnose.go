package eval

// This file says how a recipe goes wrong: in which direction, by position, by length, and where.

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/stats"
)

// overrates reports whether a misjudged response got too much.
func (m *measurement) overrates(u unit) bool {
	label := m.set.Cases[u.at].Labels[u.nth]
	if m.graded {
		return m.predicted(m.run.Findings[u.at].Scores[u.nth]) > label
	}
	return label == 0
}

// confusion counts an error as neither a false positive nor a false negative.
func (m *measurement) confusion() *Confusion {
	c := new(Confusion)
	var negatives, positives []sample
	for _, u := range m.units {
		high, low := u.outcome == wrong && m.overrates(u), u.outcome == wrong && !m.overrates(u)
		label := m.set.Cases[u.at].Labels[u.nth]
		if m.graded || label == 0 {
			negatives = append(negatives, sample{value: stats.Indicator(high), cluster: m.clusters[u.at]})
			c.FalsePositives += stats.Count(high)
		}
		if m.graded || label == 1 {
			positives = append(positives, sample{value: stats.Indicator(low), cluster: m.clusters[u.at]})
			c.FalseNegatives += stats.Count(low)
		}
	}
	c.Negatives, c.FalsePositiveInterval = len(negatives), rate(negatives).Interval
	c.Positives, c.FalseNegativeInterval = len(positives), rate(positives).Interval
	if !m.graded {
		c.Threshold = &m.Threshold
	}
	return c
}

func (m *measurement) order() *Order {
	var pairs, consistent, decided, first int
	for _, f := range m.run.Findings {
		for _, v := range f.Verdicts {
			if !v.Ordered || v.Error != "" {
				continue
			}
			forth, back := sign(v.Margins[0]), sign(v.Margins[1])
			if pairs++; forth == back {
				consistent++
			}
			decided, first = decided+forth*forth+back*back, first+max(forth, 0)+max(-back, 0)
		}
	}
	if pairs == 0 {
		return nil
	}
	o := &Order{pairs, share(consistent, pairs), 0.5}
	if decided > 0 {
		o.FirstWins = share(first, decided)
	}
	return o
}

// length counts characters, which every response has.
func (m *measurement) length() *Length {
	var longer, shorter []sample
	var decided, byRecipe, byLabels int
	for i, f := range m.run.Findings {
		rollouts := m.set.Cases[i].Group.Rollouts
		lengths := make([]int, len(rollouts))
		for k := range rollouts {
			lengths[k] = utf8.RuneCountInString(responseText(&rollouts[k]))
		}
		for _, v := range f.Verdicts {
			side, s := cmp.Compare(lengths[v.Better], lengths[v.Worse]), sample{value: stats.Indicator(v.net() > 0), cluster: m.clusters[i]}
			switch side {
			case 0:
				continue
			case 1:
				longer = append(longer, s)
			default:
				shorter = append(shorter, s)
			}
			if v.net() != 0 {
				decided, byLabels, byRecipe = decided+1, byLabels+max(side, 0), byRecipe+stats.Count(side*v.net() > 0)
			}
		}
	}
	if decided == 0 {
		return nil
	}
	return &Length{share(byRecipe, decided), share(byLabels, decided), rate(longer), rate(shorter)}
}

// misses lists the most confident mistakes. Among equals, false positives come
// first, since they are what a policy learns to exploit.
func (m *measurement) misses() (misses []Miss) {
	units := slices.DeleteFunc(slices.Clone(m.units), func(u unit) bool { return u.outcome != wrong })
	slices.SortStableFunc(units, func(a, b unit) int {
		return cmp.Or(cmp.Compare(a.margin, b.margin), cmp.Compare(stats.Indicator(m.alone && m.overrates(b)), stats.Indicator(m.alone && m.overrates(a))))
	})
	for _, u := range units[:min(max(m.Misses, 0), len(units))] {
		c, f := m.set.Cases[u.at], &m.run.Findings[u.at]
		miss := Miss{File: c.File, Line: c.Line, ID: c.Group.ID, Category: c.Category, Margin: math.Abs(u.margin), Prompt: reward.Excerpt(reward.Contents(c.Group.Prompt))}
		switch {
		case !m.alone:
			miss.Kind, miss.Responses = "wrong order", []Excerpt{excerpt(c, f, u.verdict.Better), excerpt(c, f, u.verdict.Worse)}
			miss.Responses[1].Reason = cmp.Or(miss.Responses[1].Reason, u.verdict.Reason)
		case m.overrates(u):
			miss.Kind, miss.Responses = "false positive", []Excerpt{excerpt(c, f, u.nth)}
		default:
			miss.Kind, miss.Responses = "false negative", []Excerpt{excerpt(c, f, u.nth)}
		}
		misses = append(misses, miss)
	}
	return misses
}

func excerpt(c *Case, f *Finding, i int) Excerpt {
	e := Excerpt{Index: i, Text: prose.Ending(responseText(&c.Group.Rollouts[i]), 240)}
	if f.Scores != nil && !math.IsNaN(f.Scores[i].Reward) {
		e.Reward, e.Reason = &f.Scores[i].Reward, f.Scores[i].Reason
	}
	return e
}
