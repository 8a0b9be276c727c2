package review

import (
	"context"
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/rubric"
)

// The verdicts of a [Check].
const (
	Kept       = "kept"
	Unchanged  = "unchanged"  // every edit was rejected
	NoGain     = "no_gain"    // the domain did not rise
	Regressed  = "regressed"  // the regression set fell
	Incomplete = "incomplete" // a score is missing, so nothing is known
)

// A Check is the log of a review: what was decided, and what came of it.
type Check struct {
	Verdict string `json:"verdict"`
	// Hash is of the version that the decisions make of Parent, kept or not.
	Hash       string  `json:"hash"`
	Parent     string  `json:"parent"`
	Decisions  []Entry `json:"decisions"`
	Domain     *Change `json:"domain,omitempty"`
	Regression *Change `json:"regression,omitempty"`
}

// A Change is what the edits did to the accuracy on one set.
type Change struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Interval is that of After less Before, paired over N units and clustered by prompt.
	Interval eval.Interval `json:"interval"`
	N        int           `json:"n"`
	Unit     string        `json:"unit"`
	// Broken names the cases in which something was right before and is wrong after.
	Broken  []string        `json:"broken,omitempty"`
	Missing []assay.Failure `json:"missing,omitempty"`
}

// Check scores both sets before and after some decisions, whose result is edited.
func (r *Reviewer) Check(ctx context.Context, d *Decisions, edited *rubric.Rubric, domain, regression *eval.Set) (_ *Check, err error) {
	c := &Check{Verdict: Unchanged, Hash: edited.Hash(), Parent: r.Judge.Start.Hash(), Decisions: append([]Entry{}, d.Entries...)}
	if c.Hash == c.Parent {
		return c, nil
	}
	if c.Domain, err = r.change(ctx, "the domain", domain, edited); err != nil {
		return nil, err
	}
	if c.Regression, err = r.change(ctx, "the regression set", regression, edited); err != nil {
		return nil, err
	}
	c.Verdict = verdict(c.Domain, c.Regression)
	return c, nil
}

func verdict(domain, regression *Change) string {
	const rounding = 1e-9
	switch {
	case len(domain.Missing)+len(regression.Missing) > 0:
		return Incomplete
	case regression.After < regression.Before-rounding:
		return Regressed
	case domain.After <= domain.Before+rounding:
		return NoGain
	}
	return Kept
}

func (r *Reviewer) change(ctx context.Context, name string, set *eval.Set, edited *rubric.Rubric) (*Change, error) {
	before, err := r.Judge.Sit(ctx, r.Judge.Start, set, r.Judging, r.Stage("Judging "+name+" before the edits", 0))
	if err != nil {
		return nil, err
	}
	after, err := r.Judge.Sit(ctx, edited, set, r.Judging, r.Stage("Judging "+name+" after the edits", 0))
	if err != nil {
		return nil, err
	}
	report, err := eval.Measure(after.Set, after.Run, measuring())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	paired, err := eval.Compare(after.Set, after.Run, before.Run, measuring())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	c := &Change{Before: paired.Against.Accuracy, After: report.Accuracy, Interval: paired.Interval, N: paired.N, Unit: report.Unit}
	c.Missing = append(append(c.Missing, paired.Against.Missing...), report.Missing...)

	wasRight, last := map[[2]int]bool{}, -1
	for _, u := range eval.Units(before.Set, before.Run, measuring()) {
		wasRight[[2]int{u.Case, u.Nth}] = u.Right
	}
	for _, u := range eval.Units(after.Set, after.Run, measuring()) {
		if wasRight[[2]int{u.Case, u.Nth}] && !u.Right && u.Error == "" && u.Case != last {
			c.Broken, last = append(c.Broken, caseName(set.Cases[u.Case])), u.Case
		}
	}
	return c, nil
}
