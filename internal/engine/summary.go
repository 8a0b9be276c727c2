package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/stats"
)

// A tally builds a Summary, one group at a time.
type tally struct {
	assay.Summary
	engine  *Engine
	squares []float64 // for each reward, the sum of squared deviations
	// absent counts, for each field that a `when` names, the groups without it.
	absent map[*column]map[string]int
	// diagnoses has an entry for each category.
	diagnoses map[string]*diagnosis

	lone, unrewarded              int // groups
	estimated, cutOff, withReason int // rollouts
	spanned                       int // rollouts with spans from the span_reward
	// Rollouts that close a think block, and those that do so without opening one.
	closing, onlyClosing int
	promptsOpenThinking  bool
}

func (e *Engine) newTally() *tally {
	t := &tally{engine: e, squares: make([]float64, len(e.columns)), absent: map[*column]map[string]int{}, diagnoses: map[string]*diagnosis{}}
	t.Estimator = e.estimator.String()
	for _, c := range e.columns {
		t.Rewards = append(t.Rewards, assay.RewardSummary{Name: c.name, Weight: c.weight, Gate: c.gate, Category: c.category})
		t.absent[c] = map[string]int{}
		if c.category != "" && t.diagnoses[c.category] == nil {
			t.diagnoses[c.category] = &diagnosis{assay.CategorySummary{Name: c.category}, map[string]*assay.Failure{}}
			t.Categories = append(t.Categories, assay.CategorySummary{Name: c.category})
		}
	}
	return t
}

func (t *tally) reject(row *assay.RowError) {
	t.Rejected = stats.CountFailure(t.Rejected, row.Cause, fmt.Sprintf("line %d: %s", row.Line, row.Detail))
}

func (t *tally) addEstimate(estimate advantage.Result) {
	t.Groups++
	t.Rollouts += len(estimate.Rollouts)
	t.SilentGroups += stats.Count(estimate.Silent)
	t.lone += stats.Count(len(estimate.Rollouts) == 1)
	for _, r := range estimate.Rollouts {
		t.Kept += stats.Count(r.Kept)
		t.Conflicted += stats.Count(r.Conflict)
	}
}

func (t *tally) addScores(s *sheet) {
	t.Weighting = s.weighting
	t.unrewarded += stats.Count(!slices.ContainsFunc(s.scores, func(scores []assay.Score) bool { return scores != nil }))
	for c, fields := range s.absent {
		for _, field := range fields {
			t.absent[c][field]++
		}
	}
	for k, scores := range s.scores {
		for i, score := range scores {
			t.addScore(k, score, s.group.ID)
			t.Rewards[k].Failed += stats.Count(s.failedGate[i] != "" && s.failedGate[i] == t.Rewards[k].Name)
		}
	}
	if steps := s.matrix.Steps; steps != nil {
		for _, spans := range steps.Spans {
			t.spanned += stats.Count(len(spans) > 0)
		}
	}
	t.inspect(s.group)
}

func (t *tally) addScore(k int, score assay.Score, group string) {
	r := &t.Rewards[k]
	if t.engine.columns[k].scorer.fallback != nil && score.Evidence["before_fallback"] != nil {
		r.Overruled++
	}
	switch {
	case score.Skipped:
		r.Skipped++
	case score.Value == nil:
		cause, detail, _ := strings.Cut(score.Error, ": ")
		r.Missing = stats.CountFailure(r.Missing, cause, "group "+reward.Excerpt(group)+": "+cmp.Or(detail, cause))
	default:
		x := *score.Value
		if r.Scored++; r.Scored == 1 {
			r.Min, r.Max = x, x
		}
		delta := x - r.Mean
		r.Mean += delta / float64(r.Scored)
		t.squares[k] += delta * (x - r.Mean)
		r.Min, r.Max = min(r.Min, x), max(r.Max, x)
		if r.Category != "" {
			t.diagnoses[r.Category].add(t.engine.columns[k], score, group)
		}
	}
}

// inspect looks for signs that the recipe does not fit the data.
func (t *tally) inspect(g *assay.Group) {
	if n := len(g.Prompt); n > 0 && strings.HasSuffix(strings.TrimSpace(g.Prompt[n-1].Content), reward.ThinkOpen) {
		t.promptsOpenThinking = true
	}
	for i := range g.Rollouts {
		r := &g.Rollouts[i]
		t.estimated += stats.Count(r.Tokens == nil)
		t.cutOff += stats.Count(reward.IsCutOff(r))
		t.withReason += stats.Count(r.FinishReason != "")
		if thought, _, closes := strings.Cut(r.Text, reward.ThinkClose); closes {
			t.closing++
			t.onlyClosing += stats.Count(!strings.Contains(thought, reward.ThinkOpen))
		}
	}
}

// summary finishes the count. It must be called once.
func (t *tally) summary(b *batches) *assay.Summary {
	for i, c := range t.Categories {
		t.Categories[i] = t.diagnoses[c.Name].summary()
	}
	commonestFirst := func(a, b assay.Failure) int { return b.Count - a.Count }
	slices.SortStableFunc(t.Rejected, commonestFirst)
	for k, c := range t.engine.columns {
		r := &t.Rewards[k]
		r.Std = math.Sqrt(t.squares[k] / float64(max(r.Scored-1, 1)))
		slices.SortStableFunc(r.Missing, commonestFirst)
		if reporter, ok := c.scorer.inner.(reward.Reporter); ok {
			r.Remark = reporter.Report()
		}
	}
	t.Weighting, t.Models = cmp.Or(b.latest, t.Weighting), t.engine.Usage()
	t.warnOfMissing()
	if t.Warnings = append(t.Warnings, t.engine.warnings...); t.Groups > 0 {
		t.warnOfRewards()
		t.warnOfWeights(b)
		t.warnOfInput()
	}
	return &t.Summary
}
