package judge

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
	"github.com/assay/assay/internal/stats"
)

// Scorer returns the panel's scorer, given how one juror scores a group. With
// several jurors it asks them all at once and combines their scores.
func (p *Panel) Scorer(env reward.Env, score func(context.Context, Juror, *assay.Group) ([]assay.Score, error)) (assay.Scorer, error) {
	jurors, err := p.Jurors(env)
	if err != nil {
		return nil, err
	}
	return &votes{p, jurors, score}, nil
}

type votes struct {
	panel  *Panel
	jurors []Juror
	score  func(context.Context, Juror, *assay.Group) ([]assay.Score, error)
}

// Score implements [assay.Scorer].
func (v *votes) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	cast, err := slots.All(ctx, len(v.jurors), func(ctx context.Context, j int) ([]assay.Score, error) {
		return v.score(ctx, v.jurors[j], g)
	})
	if err != nil || len(cast) == 1 {
		return cast[0], err
	}
	scores := make([]assay.Score, len(g.Rollouts))
	for i := range scores {
		var values []float64
		var ballots []any
		for j, ballot := range cast {
			evidence := assay.Evidence{}
			maps.Copy(evidence, ballot[i].Evidence)
			if evidence["model"] = v.jurors[j].Model.Label(); ballot[i].Value != nil {
				values, evidence["value"] = append(values, *ballot[i].Value), *ballot[i].Value
			} else {
				evidence["error"], scores[i].Error = ballot[i].Error, ballot[i].Error
			}
			ballots = append(ballots, evidence)
		}
		scores[i].Evidence = assay.Evidence{"votes": ballots}
		// A vote that only lacked time is still to be had, so the score waits for a retry.
		if late := reward.Late().Error; slices.ContainsFunc(cast, func(ballot []assay.Score) bool { return ballot[i].Error == late }) {
			scores[i].Error = late
		} else if x, ok := v.panel.Tally(values, len(cast)); ok {
			scores[i].Value, scores[i].Error = &x, ""
			scores[i].Evidence["reason"] = fmt.Sprintf("the %s of %d votes", v.panel.Combine, len(values))
		}
	}
	return scores, nil
}

// Tally combines the votes that came in, of those that were asked for. It
// reports false if fewer than half did or, for the minimum, if any is lacking:
// the one that was lost may have been the lowest.
func (p *Panel) Tally(values []float64, asked int) (float64, bool) {
	n := len(values)
	if n == 0 || 2*n < asked || p.Combine == "min" && n < asked {
		return 0, false
	}
	values = slices.Sorted(slices.Values(values))
	switch p.Combine {
	case "min":
		return values[0], true
	case "median":
		return stats.Mean(values[(n-1)/2 : n/2+1]), true
	case "majority":
		return stats.Mean(commonest(values)), true
	}
	return stats.Mean(values), true
}

// commonest returns the values that occur most often in a sorted list.
func commonest(sorted []float64) (modes []float64) {
	most := 0
	for start, end := 0, 0; start < len(sorted); start = end {
		for end < len(sorted) && sorted[end] == sorted[start] {
			end++
		}
		if count := end - start; count > most {
			modes, most = []float64{sorted[start]}, count
		} else if count == most {
			modes = append(modes, sorted[start])
		}
	}
	return modes
}
