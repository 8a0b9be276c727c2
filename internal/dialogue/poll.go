package dialogue

import (
	"context"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/reward"
)

// A ballot is one juror's number for each thing that it was shown, and its reasons.
type ballot struct {
	values  []float64
	reasons []string
	model   string
	failure string
}

// A tally is the ballots that came in, and those that were lost.
type tally struct{ cast, lost []ballot }

// poll asks every juror at once.
func (s *scorer) poll(ctx context.Context, ask func(ctx context.Context, seat int) (ballot, error)) (tally, error) {
	ballots, failures, err := judge.Try(ctx, len(s.jurors), ask)
	var t tally
	for seat, b := range ballots {
		if b.model = s.jurors[seat].Model.Label(); failures[seat] == nil {
			t.cast = append(t.cast, b)
		} else {
			b.failure = failures[seat].Error()
			t.lost = append(t.lost, b)
		}
	}
	return t, err
}

// stands reports whether the tally can decide an attempt, and notes any lost votes in it.
func (t tally) stands(a *attempt) bool {
	var lost []any
	for _, b := range t.lost {
		lost = append(lost, assay.Evidence{"model": b.model, "error": b.failure})
		a.evidence["lost_votes"] = lost
		// A vote that only lacked time is still to be had, so the score waits for a retry.
		if b.failure == reward.Late().Error || len(t.cast) == 0 && a.failure == "" {
			a.failure = b.failure
		}
	}
	return a.failure == ""
}

// votes returns the numbers for the ith thing, and the same as evidence.
func (t tally) votes(i int) (values []float64, evidence []any) {
	for _, b := range t.cast {
		values = append(values, b.values[i])
		evidence = append(evidence, assay.Evidence{"model": b.model, "value": b.values[i], "reason": reward.Excerpt(b.reasons[i])})
	}
	return values, evidence
}
