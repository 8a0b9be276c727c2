package engine

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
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

// maxCauses bounds the causes that are told apart, in case a scorer makes them up freely.
const maxCauses = 20

func count(failures []assay.Failure, cause string, first func() string) []assay.Failure {
	i := slices.IndexFunc(failures, func(f assay.Failure) bool { return f.Cause == cause })
	switch {
	case i >= 0:
		failures[i].Count++
		return failures
	case len(failures) >= maxCauses && cause != "other":
		return count(failures, "other", first)
	}
	return append(failures, assay.Failure{Cause: strings.Clone(cause), Count: 1, First: first()})
}

func (t *tally) reject(row *assay.RowError) {
	t.Rejected = count(t.Rejected, row.Cause, func() string { return fmt.Sprintf("line %d: %s", row.Line, row.Detail) })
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
		r.Missing = count(r.Missing, score.Cause(), func() string {
			return fmt.Sprintf("group %s: %s", reward.Excerpt(group), strings.TrimPrefix(score.Error, score.Cause()+": "))
		})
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

// batchWarnings returns the warnings about one call of Score. Of a lone rollout,
// only what is said of its length and of the chat template means anything.
func (t *tally) batchWarnings(b *batches) []string {
	if t.Rollouts > 1 {
		return t.summary(b).Warnings
	}
	warnings := t.tooLong()
	if t.seemsPrefilled() {
		warnings = append(warnings, "The chat template seems to open the think block. "+setPrefilled)
	}
	return warnings
}

// tooLong warns of each reward whose model could not read some rollouts. Unlike
// an outage, that is a failure which the policy can bring about.
func (t *tally) tooLong() (warnings []string) {
	for _, r := range t.Rewards {
		if i := slices.IndexFunc(r.Missing, func(f assay.Failure) bool { return f.Cause == llm.CauseTooLong }); i >= 0 {
			warnings = append(warnings, fmt.Sprintf("The model of %s had no room for %s of %s rollouts. "+
				"A missing score is no penalty, so a policy can escape this reward by writing more. "+
				"Give the model a larger context, or fail long rollouts with a gate: `fits: {type: length, shape: budget, max: TOKENS, gate: true}`.",
				r.Name, prose.Number(r.Missing[i].Count), prose.Number(t.Rollouts)))
		}
	}
	return warnings
}

const setPrefilled = "Set `thinking: prefilled`, or an answer in unfinished thinking will be paid."

func (t *tally) seemsPrefilled() bool {
	return !t.engine.prefilled && (t.onlyClosing > 0 || t.promptsOpenThinking)
}

func (t *tally) summary(b *batches) *assay.Summary {
	e := t.engine
	for i, c := range t.Categories {
		t.Categories[i] = t.diagnoses[c.Name].summary()
	}
	commonestFirst := func(a, b assay.Failure) int { return b.Count - a.Count }
	slices.SortStableFunc(t.Rejected, commonestFirst)
	t.Warnings, t.Models = slices.Concat(t.tooLong(), e.warnings), e.Usage()
	warn := func(applies bool, format string, args ...any) {
		if applies && t.Groups > 0 {
			for i, arg := range args {
				if n, ok := arg.(int); ok {
					args[i] = prose.Number(n)
				}
			}
			t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
		}
	}
	for k, c := range e.columns {
		r := &t.Rewards[k]
		r.Std = math.Sqrt(t.squares[k] / float64(max(r.Scored-1, 1)))
		slices.SortStableFunc(r.Missing, commonestFirst)
		if reporter, ok := c.scorer.inner.(reward.Reporter); ok {
			r.Remark = reporter.Report()
		}
		warn(r.Scored+r.Skipped+len(r.Missing) == 0, "The reward %s applied to no group; check its `when` and `needs`.", c.name)
		warn(r.Failed > 0 && r.Failed == r.Scored, "Every rollout failed the gate %s, whose highest value was %v. A gate passes above 0, or from its `threshold`.", c.name, r.Max)
		warn(c == e.spanColumn && r.Scored > 0 && t.spanned == 0,
			"No score of %s has spans, so `span_reward` tells no steps apart. Either no rollout could be parsed, or this type of reward gives none.", c.name)
		for _, field := range slices.Sorted(maps.Keys(t.absent[c])) {
			warn(t.absent[c][field] == t.Groups, "The `when` of %s names %s, which no row has. Text in a condition needs quotes.", c.name, field)
		}
	}
	if b.latest != nil {
		t.Weighting = b.latest
		warn(b.latest.Step == nil, "The adaptive weights have not moved. Only a batch with a `step` and at least `min_rollouts` scored rollouts moves them, "+
			"and never one for evaluation.")
		warn(b.overtaken > 0, "At %v of %v steps the weights stayed as they were, since other rollouts had taken the run to that step or beyond. "+
			"If this is a new run, give it a new name.", b.overtaken, len(b.byStep))
	}
	warn(t.unrewarded > 0, "No reward applied to %v of %v groups, so their advantages are 0.", t.unrewarded, t.Groups)
	warn(t.lone > 0, "%v of %v groups have one rollout and so no baseline: verl's convention passes the reward through, TRL's gives 0. "+
		"If rows belong together, name their column with --map id=COLUMN.", t.lone, t.Groups)
	warn(t.seemsPrefilled(),
		"The chat template seems to open the think block (%v of %v rollouts close one that they never opened). "+
			setPrefilled, t.onlyClosing, t.Rollouts)
	warn(e.prefilled && t.closing == 0, "The recipe has `thinking: prefilled`, but no rollout closes a think block, so none has an answer.")
	warn(t.cutOff > 0, "%v of %v rollouts were cut off, and handled by `truncated: %s`.", t.cutOff, t.Rollouts, e.truncated)
	warn(t.withReason == 0 && e.truncated != "score", "`truncated: %s` had no effect, as no rollout has a `finish_reason`.", e.truncated)
	warn(t.estimated > 0, "Lengths are estimated for %v of %v rollouts, which have no `tokens`.", t.estimated, t.Rollouts)
	return &t.Summary
}
