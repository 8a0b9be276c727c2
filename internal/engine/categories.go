package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/stats"
)

const (
	// maxLabels bounds the failures that a category tells apart, since each row may have its own rubric.
	maxLabels = 4096
	// shownLabels is how many of them a summary keeps.
	shownLabels = 5
)

// A diagnosis builds a CategorySummary.
type diagnosis struct {
	assay.CategorySummary
	byLabel map[string]*assay.Failure
}

// add counts a score that has a value.
func (d *diagnosis) add(c *column, score assay.Score, group string) {
	labels := failureLabels(c.scorer, score)
	d.Scored++
	d.Failed += stats.Count(len(labels) > 0)
	for _, label := range labels {
		label = c.name + ": " + prose.Shorten(label, 120)
		if f := d.byLabel[label]; f != nil {
			f.Count++
		} else if len(d.byLabel) < maxLabels {
			d.byLabel[label] = &assay.Failure{Cause: label, Count: 1, First: "group " + reward.Excerpt(group)}
		}
	}
}

func (d *diagnosis) summary() assay.CategorySummary {
	var all []assay.Failure
	for _, f := range d.byLabel {
		all = append(all, *f)
	}
	slices.SortFunc(all, func(a, b assay.Failure) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Cause, b.Cause)) })
	d.Commonest = slices.Clone(all[:min(len(all), shownLabels)])
	return d.CategorySummary
}

// failureLabels says what a score holds against its rollout: the items that its
// evidence faults or, failing those, why it did not pass.
func failureLabels(s *scorer, score assay.Score) []string {
	labels := faultedItems(score.Evidence)
	if len(labels) > 0 || s.passes(score) {
		slices.Sort(labels)
		return slices.Compact(labels)
	}
	// A judge's reason is in its own words each time, and a number's says only where it came from.
	verdict, _ := score.Evidence["verdict"].(string)
	reason, _ := score.Evidence["reason"].(string)
	switch {
	case verdict != "":
		return []string{"judged: " + verdict}
	case reason != "" && s.traits&judgesAnswer != 0 && score.Evidence["votes"] == nil:
		return []string{reason}
	case s.threshold != nil:
		return []string{fmt.Sprint("below ", *s.threshold)}
	}
	return []string{"0 or less"}
}

// faultedItems lists the criteria missed, the constraints broken and a scorer's own `failures`.
func faultedItems(evidence assay.Evidence) (labels []string) {
	for _, c := range listOf[assay.Evidence](evidence["criteria"]) {
		switch grade, graded := c["grade"].(float64); {
		case !graded:
		case c["tier"] == "pitfall" && grade > 0:
			labels = append(labels, fmt.Sprint("pitfall: ", c["text"]))
		case c["tier"] != "pitfall" && grade < 1:
			labels = append(labels, fmt.Sprint("missed: ", c["text"]))
		}
	}
	for _, c := range listOf[assay.Evidence](evidence["constraints"]) {
		if pass, checked := c["pass"].(bool); checked && !pass {
			labels = append(labels, fmt.Sprint("broke: ", c["id"]))
		}
	}
	for _, ballot := range listOf[assay.Evidence](evidence["votes"]) {
		labels = append(labels, faultedItems(ballot)...)
	}
	return append(labels, listOf[string](evidence["failures"])...)
}

// listOf returns the items of type T in a value that may be a list.
func listOf[T any](value any) []T {
	items, _ := value.([]T)
	mixed, _ := value.([]any)
	for _, item := range mixed {
		if item, ok := item.(T); ok {
			items = append(items, item)
		}
	}
	return items
}
