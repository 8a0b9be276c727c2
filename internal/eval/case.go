// Package eval measures a recipe against labels, and picks the best of N
// responses. docs/eval.md and docs/select.md are its manual.
//
// The work has three stages, each callable alone. [Load] reads files into a
// [Set]. A [Judge] runs a recipe on the cases, blind to their labels, and
// returns a [Run]. [Measure] and [Compare] are arithmetic on runs.
package eval

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// A Form is a kind of labelled data. It decides the metric.
type Form string

// The forms. A benchmark's official and OpenRS layouts are one form.
const (
	Expected       Form = "expected"
	Pairs          Form = "pairs"
	JudgeBench     Form = "judgebench"
	RewardBench2   Form = "rewardbench2"
	RMBench        Form = "rm-bench"
	PPEPreference  Form = "ppe-preference"
	PPECorrectness Form = "ppe-correctness"
	RAGTruth       Form = "ragtruth"
)

// Forms lists every form.
var Forms = []Form{Expected, Pairs, JudgeBench, RewardBench2, RMBench, PPEPreference, PPECorrectness, RAGTruth}

// A Set is labelled data of one form.
type Set struct {
	Form  Form
	Cases []*Case
	// LabelColumn is where form expected has its labels, or "".
	LabelColumn string

	Files    []string
	Rejected []assay.Failure
	Notes    []string
}

// A Case is one prompt with its labelled responses.
type Case struct {
	// Group holds the responses as the row lists them. Its columns hold no label.
	Group *assay.Group
	// Labels has one for each response: higher is better, and NaN is unknown.
	// Right and wrong are 1 and 0.
	Labels []float64
	// Pairs are the comparisons that the benchmark prescribes. When it is nil,
	// they are the pairs whose labels differ.
	Pairs    []Pair
	Category string

	File string
	// Line is 0 if it is not known.
	Line int

	// written are the responses as the row has them.
	written []any
	// sided are the lists that were made of a column for each side, such as chosen_rm.
	sided []string
	// sorted reports that the layout puts the better responses first.
	sorted bool
}

// A Pair is the indexes of two responses, of which the labels prefer the first.
type Pair struct{ Better, Worse int }

// maxPairs keeps the work on a large group from growing with its square.
const maxPairs = 256

// Preferences returns the pairs to compare. If there are too many, it takes
// them at even steps through the list of all, which it never builds.
func (c *Case) Preferences() (pairs []Pair) {
	if c.Pairs != nil {
		return c.Pairs
	}
	sorted := slices.DeleteFunc(slices.Sorted(slices.Values(c.Labels)), math.IsNaN)
	beaten, total := make([]int, len(c.Labels)), 0
	for i, label := range c.Labels {
		beaten[i], _ = slices.BinarySearch(sorted, label) // NaN is below all
		total += beaten[i]
	}
	n, at := min(total, maxPairs), 0
	next := func() int { return len(pairs) * (total - 1) / max(n-1, 1) }
	for i, better := range c.Labels {
		if len(pairs) == n || next() >= at+beaten[i] {
			at += beaten[i]
			continue
		}
		for j, worse := range c.Labels {
			if better > worse {
				if at == next() {
					pairs = append(pairs, Pair{i, j})
				}
				at++
			}
		}
	}
	return pairs
}

// promptKey is the same for cases with the same prompt, and "" for one without
// any. The same words about another image are another prompt.
func (c *Case) promptKey() string {
	key := []byte(reward.Contents(c.Group.Prompt))
	for _, turn := range c.Group.Prompt {
		for _, image := range turn.Images {
			key = fmt.Appendf(key, "\x00%x", sha256.Sum256([]byte(image)))
		}
	}
	if strings.TrimSpace(string(key)) == "" {
		return ""
	}
	return string(key)
}

// Place says where the case is, for messages.
func (c *Case) Place() string {
	if c.Line > 0 {
		return fmt.Sprintf("%s:%d", c.File, c.Line)
	}
	return fmt.Sprintf("%s, group %q", c.File, c.Group.ID)
}

// graded reports whether some label is a grade, and not just right or wrong.
func (s *Set) graded() bool {
	return slices.ContainsFunc(s.Cases, func(c *Case) bool {
		return slices.ContainsFunc(c.Labels, func(x float64) bool { return x < 0 || x > 0 && x != 1 })
	})
}

// readSigns takes labels that are all 1 or −1 for right and wrong. It reports whether it changed any.
func (s *Set) readSigns() (changed bool) {
	for _, c := range s.Cases {
		if slices.ContainsFunc(c.Labels, func(x float64) bool { return math.Abs(x) != 1 && !math.IsNaN(x) }) {
			return false
		}
	}
	for _, c := range s.Cases {
		for i, x := range c.Labels {
			if x == -1 {
				c.Labels[i], changed = 0, true
			}
		}
	}
	return changed
}
