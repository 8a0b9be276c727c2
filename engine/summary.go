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

// A Summary describes a finished run.
type Summary struct {
	// Estimator says how advantages were computed, in words.
	Estimator string `json:"estimator"`
	// Groups and Rollouts count what was scored.
	Groups   int `json:"groups"`
	Rollouts int `json:"rollouts"`
	// Kept counts the rollouts that were not masked, filtered or unscorable,
	// and Conflicted those on which rewards disagreed.
	Kept       int `json:"kept"`
	Conflicted int `json:"conflicted"`
	// SilentGroups counts the groups whose advantages were all 0 before whitening.
	SilentGroups int `json:"silent_groups"`
	// Rewards are in the recipe's order.
	Rewards []RewardSummary `json:"rewards"`
	// Categories are those that the rewards name, in the recipe's order.
	Categories []CategorySummary `json:"categories,omitempty"`
	// Weighting is that of the last step, or nil if the recipe has none.
	Weighting *assay.Weighting `json:"weighting,omitempty"`
	// Models say what each model has been asked since the engine was built.
	Models []ModelSummary `json:"models,omitempty"`
	// Rejected counts the rows that could not be read, commonest cause first.
	Rejected []Failure `json:"rejected,omitempty"`
	// Warnings are sentences about what may not be as the user intends.
	Warnings []string `json:"warnings,omitempty"`
}

// A RewardSummary describes the scores of one reward.
type RewardSummary struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
	Gate   bool    `json:"gate"`
	// Category is the one that the recipe gives it, or "".
	Category string `json:"category,omitempty"`
	// Scored counts the values, which Mean, Std, Min and Max describe.
	Scored int     `json:"scored"`
	Mean   float64 `json:"mean"`
	Std    float64 `json:"std"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	// Failed counts the rollouts that a gate stopped.
	Failed int `json:"failed"`
	// Skipped counts the rollouts that the reward was not asked about.
	Skipped int `json:"skipped"`
	// Missing counts the scores without a value, commonest cause first.
	Missing []Failure `json:"missing,omitempty"`
	// Overruled counts the scores that came from a fallback.
	Overruled int `json:"overruled"`
	// Remark is what the reward has to say about the run, such as a judge's bias.
	Remark string `json:"remark,omitempty"`
}

// A ModelSummary counts the calls to one model.
type ModelSummary struct {
	Name string `json:"name"`
	// Calls counts usable replies from a server, Reused those from the cache or
	// from an identical call, and Failed the calls that ended without one.
	Calls  int `json:"calls"`
	Reused int `json:"reused"`
	Failed int `json:"failed"`
	// Faults counts the requests that went wrong, whether or not a retry mended them.
	Faults int `json:"faults"`
	// CachedTokens are the part of InputTokens that the server reported as cached.
	InputTokens  int `json:"input_tokens"`
	CachedTokens int `json:"cached_tokens"`
	OutputTokens int `json:"output_tokens"`
	// Cost is 0 unless the recipe gives a price.
	Cost float64 `json:"cost"`
	// BudgetSpent reports that the recipe's budget allows no further call.
	BudgetSpent bool `json:"budget_spent,omitempty"`
}

// A Failure counts what went wrong for one cause.
type Failure struct {
	Cause string `json:"cause"`
	Count int    `json:"count"`
	// First says where and how it first happened.
	First string `json:"first"`
}

// Complete reports whether every row was read and no score is missing.
func (s *Summary) Complete() bool {
	return len(s.Rejected) == 0 && !slices.ContainsFunc(s.Rewards, func(r RewardSummary) bool { return len(r.Missing) > 0 })
}

// A tally builds a Summary, one group at a time.
type tally struct {
	Summary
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
		t.Rewards = append(t.Rewards, RewardSummary{Name: c.name, Weight: c.weight, Gate: c.gate, Category: c.category})
		t.absent[c] = map[string]int{}
		if c.category != "" && t.diagnoses[c.category] == nil {
			t.diagnoses[c.category] = &diagnosis{CategorySummary{Name: c.category}, map[string]*Failure{}}
			t.Categories = append(t.Categories, CategorySummary{Name: c.category})
		}
	}
	return t
}

// maxCauses bounds the causes that are told apart, in case a scorer makes them up freely.
const maxCauses = 20

func count(failures []Failure, cause string, first func() string) []Failure {
	i := slices.IndexFunc(failures, func(f Failure) bool { return f.Cause == cause })
	switch {
	case i >= 0:
		failures[i].Count++
		return failures
	case len(failures) >= maxCauses && cause != "other":
		return count(failures, "other", first)
	}
	return append(failures, Failure{strings.Clone(cause), 1, first()})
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

// servedWarnings returns the warnings about one request. Of a lone rollout,
// only what is said of its length and of the chat template means anything.
func (t *tally) servedWarnings(b *batches) []string {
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
		if i := slices.IndexFunc(r.Missing, func(f Failure) bool { return f.Cause == llm.CauseTooLong }); i >= 0 {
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

func (t *tally) summary(b *batches) *Summary {
	e := t.engine
	for i, c := range t.Categories {
		t.Categories[i] = t.diagnoses[c.Name].summary()
	}
	commonestFirst := func(a, b Failure) int { return b.Count - a.Count }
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
