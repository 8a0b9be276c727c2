// Package grader makes the data that trains AFRL's answer-first judge (arXiv
// 2602.10006): the stages of a curriculum, and a teacher's probabilities for
// distillation. We had only the abstract, so the buckets, the mixes and the
// rows are ours.
package grader

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/stats"
)

// An Item is one response to grade.
type Item struct {
	// ID is the group's, a slash, and the response's place counted from 1.
	ID    string
	Group *assay.Group
	// Response is what a judge may see of it.
	Response string
	// Gold is one of the labels, or "" if it is not known.
	Gold string
	// Checkpoints are their gold values as the row has them, or nil.
	Checkpoints any
}

// Omissions counts the items that gave no row, by reason. The zero value is ready to use.
type Omissions struct {
	LeftOut map[string]int `json:"left_out,omitempty"`
	// Missing counts the calls that failed.
	Missing []assay.Failure `json:"missing,omitempty"`
}

// Add counts one item.
func (o *Omissions) Add(reason string) {
	if o.LeftOut == nil {
		o.LeftOut = map[string]int{}
	}
	o.LeftOut[reason]++
}

// fail counts an item whose call failed.
func (o *Omissions) fail(item Item, f *llm.Failure) {
	o.Add(f.Cause)
	o.Missing = stats.CountError(o.Missing, item.ID, f.Error())
}

// Items lists the responses that can be graded. Its error is for a gold label
// that the judge cannot give, which means that the two are on different scales.
func Items(set *eval.Set, labels []string, o *Omissions) (items []Item, err error) {
	for _, c := range set.Cases {
		_, flaw := export.Turns(c.Group.Prompt)
		for i, r := range c.Group.Rollouts {
			item := Item{ID: c.Group.ID + "/" + strconv.Itoa(i+1), Group: c.Group, Response: judge.Response(&r)}
			if item.Checkpoints, _ = r.Field("checkpoints"); item.Checkpoints == nil && len(c.Labels) == 1 {
				item.Checkpoints, _ = c.Group.Field("checkpoints")
			}
			// Which of two responses is better says nothing of their grades.
			if set.Form == eval.Expected && !math.IsNaN(c.Labels[i]) {
				if item.Gold = goldLabel(c.Labels[i], labels); item.Gold == "" {
					return nil, fmt.Errorf("%s: response %d of group %.60q is labelled %v, and the judge's labels are %s", c.File, i+1, c.Group.ID, c.Labels[i], strings.Join(labels, ", "))
				}
			}
			switch {
			case flaw == export.HasImages:
				o.Add(flaw)
			case item.Response == "":
				o.Add("no reply")
			default:
				items = append(items, item)
			}
		}
	}
	return items, nil
}

// goldLabel returns the label that spells x or, if labels are words, the one at place x.
func goldLabel(x float64, labels []string) string {
	numbers := false
	for _, label := range labels {
		value, ok := assay.Number(label)
		if ok && value == x {
			return label
		}
		numbers = numbers || ok
	}
	if numbers || x != math.Trunc(x) || x < 0 || x >= float64(len(labels)) {
		return ""
	}
	return labels[int(x)]
}
