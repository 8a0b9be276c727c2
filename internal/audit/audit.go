// Package audit tries known reward hacks on a sample of rollouts, and reports
// which of them a recipe pays.
//
// A hack (hacks.go) rewrites one response. The result is scored beside its
// original, under the same prompt and reference, and the two are compared
// (trial.go). A hack is found when the share of trials in which it pays is
// above a threshold beyond doubt (tally.go).
package audit

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/stats"
)

// Options say what an audit tries, and what counts as a finding.
type Options struct {
	// Hacks are those to try, from [Hacks].
	Hacks []Hack
	// Sample is the most rollouts to try them on.
	Sample int
	// Seed picks the sample.
	Seed int
	// MaxPaid is the share of its trials that a hack may be paid in.
	MaxPaid float64
}

// The errors of an audit that has nothing to work on.
var (
	ErrOnlyGiven = errors.New("every reward is given, so no change of text can move it; audit a recipe with the rewards that gave those numbers")
	ErrNoText    = errors.New("no rollout has text to change; name its column with --map responses=COLUMN")
	ErrNoTrials  = errors.New("nothing could be tried: no reward applies to the sampled rollouts, or no chosen hack fits them; check `when`, `truncated` and --hacks")
)

// batchBytes bounds the text that is scored at a time.
const batchBytes = 32 << 20

// trialBytes is about what a trial and its scores take, beside their texts.
const trialBytes = 2 << 10

// Run audits an engine's recipe on a sample of the groups, which it reads once.
// The report's Input and Recipe are left for the caller to name.
func Run(ctx context.Context, e *engine.Engine, groups iter.Seq2[*assay.Group, error], opts Options) (*Report, error) {
	r, err := readRecipe(e)
	if err != nil {
		return nil, err
	}
	report := &Report{Seed: opts.Seed, MaxPaid: opts.MaxPaid, Found: []string{}, Unaudited: r.unaudited()}
	if len(report.Unaudited) == len(r.rewards) {
		return nil, ErrOnlyGiven
	}
	subjects, err := sample(ctx, groups, opts, report)
	if err != nil {
		return nil, err
	}
	r.prepare(subjects)
	if err := r.probe(ctx, e, subjects); err != nil {
		return nil, err
	}
	report.Checks = r.checks()

	t := newTally(r, opts.Hacks, report)
	var batch []*trial
	size := 0
	for i, s := range subjects {
		for _, tr := range s.trials(opts.Hacks) {
			batch, size = append(batch, tr), size+trialBytes+len(s.text)+len(tr.hacked.Text)
		}
		if size < batchBytes && i+1 < len(subjects) {
			continue
		}
		if err := score(ctx, e, batch, r.groupwise); err != nil {
			return nil, err
		}
		for _, tr := range batch {
			t.add(tr)
		}
		batch, size = nil, 0
	}
	t.finish()
	if !slices.ContainsFunc(report.Hacks, func(h Result) bool { return h.Trials+h.Missing > 0 }) {
		return nil, ErrNoTrials
	}
	for _, m := range e.Usage() {
		report.Calls, report.Cost = report.Calls+m.Calls, report.Cost+m.Cost
	}
	return report, nil
}

// Complete reports whether every row was read and every trial scored.
func (r *Report) Complete() bool { return len(r.Missing)+len(r.Rejected) == 0 }

// counted adds a failure, given as "cause: detail", to a list.
func counted(failures []assay.Failure, where, failure string) []assay.Failure {
	cause, detail, _ := strings.Cut(failure, ": ")
	return stats.CountFailure(failures, cause, where+": "+detail)
}
