package refine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
)

// A hearing is what the judge made of some rows with one version. It is blind to their labels.
type hearing struct {
	set *eval.Set
	run *eval.Run
	// remarks are by case, then by the response, or the pair, that they are about.
	remarks map[*eval.Case]map[subject]remark
}

// A subject is a pair of responses, lower index first, or one response twice.
type subject [2]int

func about(responses []int) subject { return subject{slices.Min(responses), slices.Max(responses)} }

// A remark is what is kept of the judge's evidence.
type remark struct {
	// grade is the place of the label that a grade gave, or −1.
	grade   int
	grounds string
}

func (s *Search) hear(ctx context.Context, v *version, set *eval.Set, explain bool, step func()) (*hearing, error) {
	r := v.Rubric
	if v.parent == nil {
		r = nil // a guideline in prose is judged in its own words
	}
	e, err := s.judge.Open(r, explain)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	h, opts := &hearing{set: set, remarks: map[*eval.Case]map[subject]remark{}}, s.Judging
	opts.Observe = func(c *eval.Case, responses []int, result *assay.Result) {
		if step(); h.remarks[c] == nil {
			h.remarks[c] = map[subject]remark{}
		}
		for k, outcome := range result.Rollouts {
			score, i := outcome.Scores[s.judge.Reward], responses[k]
			if s.judge.Labels != nil {
				h.remarks[c][subject{i, i}] = remark{gradeOf(score, s.judge.Labels), gradeGrounds(score.Evidence)}
			} else if len(responses) == 2 && set == s.feedback && (k == 0) == (c.Labels[responses[0]] >= c.Labels[responses[1]]) {
				h.remarks[c][about(responses)] = remark{-1, duelGrounds(score.Evidence)}
			}
		}
	}
	h.run, err = eval.NewJudge(e, opts).Run(ctx, set)
	return h, err
}

// failures returns why each of a row's verdicts is missing.
func failures(f eval.Finding) (all []string) {
	for _, s := range f.Scores {
		all = append(all, s.Error)
	}
	if f.Scores == nil {
		for _, v := range f.Verdicts {
			all = append(all, v.Error)
		}
	}
	return slices.DeleteFunc(all, func(failure string) bool { return failure == "" })
}

func (s *Search) noteFailures(hearings ...*hearing) {
	for _, h := range hearings {
		for i, c := range h.set.Cases {
			for _, failure := range failures(h.run.Findings[i]) {
				cause, detail, _ := strings.Cut(failure, ": ")
				s.result.fail(cause, cmp.Or(c.Group.ID, c.Place())+": "+detail)
			}
		}
	}
}

// answered returns the hearing of the rows that lack no verdict. It is an error if there is none.
func (h *hearing) answered(part string) (*hearing, error) {
	run := *h.run
	run.Findings = nil
	kept := &hearing{h.set.With(), &run, h.remarks}
	for i, f := range h.run.Findings {
		if len(failures(f)) == 0 {
			kept.set.Cases, run.Findings = append(kept.set.Cases, h.set.Cases[i]), append(run.Findings, f)
		}
	}
	if len(run.Findings) == 0 {
		return nil, fmt.Errorf("the judge gave no verdict on any row of the %s part; the first failure is %s", part, failures(h.run.Findings[0])[0])
	}
	return kept, nil
}

func measuring() eval.MeasureOptions { return eval.MeasureOptions{Threshold: eval.DefaultThreshold} }

func (s *Search) units(h *hearing) []eval.Unit {
	set, run := s.marked(h)
	return eval.Units(set, run, measuring())
}

// assess sets a version's fitness and recall from its hearing on the selection
// part. It returns the hearing on the rare rows, which may be none.
func (s *Search) assess(ctx context.Context, v *version, h *hearing) (rare *hearing, err error) {
	set, run := s.marked(h)
	report, err := eval.Measure(set, run, measuring())
	if err != nil {
		return nil, fmt.Errorf("the selection part: %w", err)
	}
	v.fitness, v.recall, rare = report.Accuracy, s.recalls(h), &hearing{set: s.rare}
	if len(s.rare.Cases) > 0 {
		if rare, err = s.hear(ctx, v, s.rare, false, func() {}); err == nil {
			v.recall = s.recalls(h, rare)
		}
	}
	return rare, err
}
