package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/assay/assay"
)

// sample draws rollouts evenly from a stream, holding no more than it returns.
// They come back in input order, and the report gets the counts.
func sample(ctx context.Context, groups iter.Seq2[*assay.Group, error], opts Options, report *Report) ([]*subject, error) {
	random := rand.New(rand.NewPCG(uint64(opts.Seed), 0))
	var subjects []*subject
	place, seen := 0, 0
	for g, err := range groups {
		if row, ok := errors.AsType[*assay.RowError](err); ok {
			report.Rejected = counted(report.Rejected, fmt.Sprint("line ", row.Line), row.Cause+": "+row.Detail)
			continue
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		place++
		for i := range g.Rollouts {
			if report.Rollouts++; g.Rollouts[i].NoText {
				report.Missing = counted(report.Missing, "group "+g.ID, "no text: the response has no text and no assistant message")
				continue
			}
			if seen++; seen <= opts.Sample {
				subjects = append(subjects, &subject{group: g, place: place, index: i})
			} else if k := random.IntN(seen); k < opts.Sample {
				subjects[k] = &subject{group: g, place: place, index: i}
			}
		}
	}
	if len(subjects) == 0 {
		if len(report.Rejected) > 0 {
			return nil, fmt.Errorf("no rollout could be read; %s at %s", report.Rejected[0].Cause, report.Rejected[0].First)
		}
		return nil, ErrNoText
	}
	slices.SortFunc(subjects, func(a, b *subject) int { return cmp.Or(a.place-b.place, a.index-b.index) })
	report.Sampled = len(subjects)
	for i, s := range subjects {
		if i == 0 || s.place != subjects[i-1].place {
			report.Groups++
		}
	}
	return subjects, nil
}
