package engine

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/recorded"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/served"
	"github.com/assay/assay/internal/wire"
)

// A sheet is one group's scores, on their way to the estimator.
type sheet struct {
	group *assay.Group
	// scores is indexed [column][rollout], and nil for a column that does not apply.
	scores [][]assay.Score
	// failedGate names, for each rollout, the gate that it failed.
	failedGate []string
	// matrix is what the estimator sees.
	matrix advantage.Group
	// absent lists, for each column with a `when`, the fields that the row lacks.
	absent map[*column][]string
	// weighting is nil unless the recipe has one. Adaptive weights replace it once
	// the batch is complete, unless it is settled because a stored run gave it.
	weighting *assay.Weighting
	settled   bool
}

func (e *Engine) newSheet(g *assay.Group) *sheet {
	n := len(g.Rollouts)
	s := &sheet{group: e.prepared(g), scores: make([][]assay.Score, len(e.columns)), failedGate: make([]string, n)}
	s.matrix = advantage.Group{Tokens: make([]int, n), Status: make([]advantage.Status, n)}
	for i := range g.Rollouts {
		r := &g.Rollouts[i]
		tokens, estimated := reward.Tokens(r)
		// An estimate of nothing would drop the rollout from token-weighted whitening.
		if s.matrix.Tokens[i] = tokens; estimated {
			s.matrix.Tokens[i] = max(tokens, 1)
		}
		if e.truncated == "mask" && reward.IsCutOff(r) {
			s.matrix.Status[i] = advantage.Excluded
		}
	}
	return s
}

// score runs every reward on a group.
func (e *Engine) score(ctx context.Context, g *assay.Group) (*sheet, error) {
	s := e.newSheet(g)
	ctx, cancel := e.withDeadline(ctx)
	defer cancel()
	request := served.From(ctx)
	var past *recorded.Group
	if e.replay {
		past = recorded.Of(g)
	}
	// A rollout on which a gate is missing may yet fail another gate outright.
	unsure := make([]bool, len(g.Rollouts))
	for _, c := range e.order {
		start := time.Now()
		if past != nil && past.Rewards[c.name] {
			s.recall(c, past)
		} else {
			if err := s.fill(e.scoped(ctx, g, c.name), c); err != nil {
				return nil, fmt.Errorf("reward %s: %w", c.name, err)
			}
			s.alignSpans(c, g)
		}
		if request != nil && s.scores[c.index] != nil {
			request.Scored(c.name, time.Since(start))
		}
		if !c.gate {
			continue
		}
		for i, score := range s.scores[c.index] {
			unsure[i] = unsure[i] || score.Error != ""
			if score.Value != nil && !c.scorer.passes(score) {
				s.failedGate[i], s.matrix.Status[i] = c.name, advantage.Failed
			}
		}
		if c == e.lastGate {
			s.exclude(unsure)
		}
	}
	if past != nil {
		s.forgiveSkips(e.columns)
	}
	if e.fillMatrix(s, g); e.weigher != nil {
		if err := e.weigher.normalise(s, past); err != nil {
			return nil, err
		}
	}
	if e.progress != nil {
		e.progress(len(g.Rollouts))
	}
	return s, nil
}

// fillMatrix gives the estimator a sheet's scores. The group is as the row gave it.
func (e *Engine) fillMatrix(s *sheet, g *assay.Group) {
	for _, c := range e.columns {
		if !c.gate {
			s.matrix.Rewards = append(s.matrix.Rewards, values(s.scores[c.index]))
		}
		if c.hasVerdicts && s.matrix.Verdicts == nil && s.scores[c.index] != nil {
			s.matrix.Verdicts = verdictsOf(s.scores[c.index])
		}
	}
	if e.passColumn != nil {
		s.matrix.Pass = values(s.scores[e.passColumn.index])
	}
	if e.spanColumn != nil {
		s.matrix.Steps = e.steps(s, g)
	}
}

func (s *sheet) exclude(rollouts []bool) {
	for i, status := range s.matrix.Status {
		if rollouts[i] && status == advantage.Passed {
			s.matrix.Status[i] = advantage.Excluded
		}
	}
}

// fill scores one column, for the rollouts that are still in the running.
func (s *sheet) fill(ctx context.Context, c *column) error {
	needs := slices.DeleteFunc(slices.Clone(c.needs), func(needed *column) bool { return s.scores[needed.index] == nil })
	if len(needs) == 0 && len(c.needs) > 0 || c.ifNamed && !names(s.group, c.name) {
		return nil
	}
	var undecided error
	if c.when != nil {
		holds, absent, err := c.when.holds(s.group)
		if absent != nil {
			if s.absent == nil {
				s.absent = map[*column][]string{}
			}
			s.absent[c] = absent
		}
		if undecided = err; err == nil && !holds {
			return nil
		}
	}
	scores := make([]assay.Score, len(s.group.Rollouts))
	s.scores[c.index] = scores
	return scoreSome(ctx, c.scorer, s.withValues(needs), scores, func(i int) bool {
		lacking := slices.IndexFunc(needs, func(needed *column) bool { return s.scores[needed.index][i].Value == nil })
		switch {
		case s.matrix.Status[i] != advantage.Passed:
			scores[i].Skipped = true
		case undecided != nil:
			scores[i] = assay.Missing("when failed", undecided.Error()+"; a column that the row lacks is nil, so use ?. or ?? on it")
		case lacking >= 0:
			scores[i] = assay.Missing("needed reward missing", needs[lacking].name+" has no value")
		default:
			return true
		}
		return false
	})
}

// withValues returns the group with some columns' values among each rollout's rewards.
func (s *sheet) withValues(needs []*column) *assay.Group {
	if len(needs) == 0 {
		return s.group
	}
	view := *s.group
	view.Rollouts = slices.Clone(view.Rollouts)
	for i := range view.Rollouts {
		rewards := make(map[string]float64, len(needs))
		maps.Copy(rewards, view.Rollouts[i].Rewards)
		for _, needed := range needs {
			if value := s.scores[needed.index][i].Value; value != nil {
				rewards[needed.name] = *value
			}
		}
		view.Rollouts[i].Rewards = rewards
	}
	return &view
}

func values(scores []assay.Score) []float64 {
	if scores == nil {
		return nil
	}
	values := make([]float64, len(scores))
	for i, score := range scores {
		if values[i] = math.NaN(); score.Value != nil {
			values[i] = *score.Value
		}
	}
	return values
}

// result joins a sheet with what the estimator made of it.
func (e *Engine) result(s *sheet, estimate advantage.Result) assay.Result {
	result := assay.Result{ID: s.group.ID, Step: s.group.Step, Kappa: known(&estimate.Kappa), PassRate: estimate.PassRate, Rollouts: make([]assay.Outcome, len(estimate.Rollouts))}
	for i := range result.Rollouts {
		r, o := &estimate.Rollouts[i], &result.Rollouts[i]
		*o = assay.Outcome{
			Reward: known(&r.Reward), Kept: r.Kept,
			FailedGate: s.failedGate[i], OverlongPenalty: r.Penalty,
			Scores: make(map[string]assay.Score, len(e.columns)),
		}
		if wire.Settle(o, &estimate, i); estimate.Passed != nil {
			o.Passed = estimate.Passed[i]
		}
		if r.Conflict {
			o.SNR = &r.SNR
		}
		compared := o.Reward != nil && o.FailedGate == ""
		if compared && len(estimate.Z) > 1 {
			o.Z = make(map[string]float64, len(estimate.Z))
		}
		k := -1 // the column's place in the matrix
		for _, c := range e.columns {
			if !c.gate {
				k++
			}
			if s.scores[c.index] == nil {
				continue
			}
			score := s.scores[c.index][i]
			if compared && !c.gate && score.Value == nil {
				score.Imputed = &estimate.Imputed[k]
			}
			if o.Scores[c.name] = score; o.Z != nil && !c.gate {
				o.Z[c.name] = estimate.Z[k][i]
			}
		}
	}
	if e.weigher != nil {
		e.weigher.explain(&result, s, estimate)
	}
	return result
}

// known returns nil in place of a NaN.
func known(x *float64) *float64 {
	if math.IsNaN(*x) {
		return nil
	}
	return x
}

// dropEvidence frees what the summary will not read, once it has been encoded.
// A sheet may wait long for those before it, and a judge's evidence is most of it.
func (e *Engine) dropEvidence(s *sheet) {
	for _, c := range e.columns {
		if c.category == "" && c.scorer.fallback == nil {
			for i := range s.scores[c.index] {
				s.scores[c.index][i].Evidence = nil
			}
		}
	}
}
