package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

// batchWarnings returns the warnings about one call of Score. Of a lone rollout,
// only what is said of its length and of the chat template means anything.
func (t *tally) batchWarnings(b *batches) []string {
	if t.Rollouts > 1 {
		return t.summary(b).Warnings
	}
	t.warnOfMissing()
	t.warnIf(t.seemsPrefilled(), "The chat template seems to open the think block. "+setPrefilled)
	return t.Warnings
}

func (t *tally) warnIf(applies bool, format string, args ...any) {
	if !applies {
		return
	}
	for i, arg := range args {
		if n, ok := arg.(int); ok {
			args[i] = prose.Number(n)
		}
	}
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

// warnOfMissing warns of the rewards that a policy may be escaping: any whose
// model had no room for a rollout, and any that is often missing for other causes.
func (t *tally) warnOfMissing() {
	for _, r := range t.Rewards {
		var tooLong, others int
		var commonest assay.Failure
		for _, f := range r.Missing {
			if f.Cause == llm.CauseTooLong {
				tooLong = f.Count
			} else if others += f.Count; f.Count > commonest.Count {
				commonest = f
			}
		}
		t.warnIf(tooLong > 0, "The model of %s had no room for %v of %v rollouts. "+
			"A missing score is no penalty, so a policy can escape this reward by writing more. "+
			"Give the model a larger context, or fail long rollouts with a gate: `fits: {type: length, shape: budget, max: TOKENS, gate: true}`.",
			r.Name, tooLong, t.Rollouts)
		asked := r.Scored + tooLong + others
		share := shareInWords(others, asked)
		t.warnIf(share != "" && t.Rollouts > 1, "The reward %s is missing for %s of its rollouts (%v of %v), most often as %q. "+
			"A missing score is no penalty, so if rollouts can cause this, a policy will learn to. "+
			"Mend the cause, or give the reward a `fallback`.", r.Name, share, others, asked, commonest.Cause)
	}
}

// shareInWords names a share that is worth a warning, or returns "". The service
// logs a warning once whatever its numbers, so only words show that it has grown.
func shareInWords(part, whole int) string {
	switch {
	case 20*part <= whole:
		return ""
	case 5*part <= whole:
		return "over a twentieth"
	case 2*part <= whole:
		return "over a fifth"
	case part < whole:
		return "over half"
	}
	return "all"
}

func (t *tally) warnOfRewards() {
	for k, c := range t.engine.columns {
		r := &t.Rewards[k]
		t.warnIf(r.Scored+r.Skipped+len(r.Missing) == 0, "The reward %s applied to no group; check its `when` and `needs`.", c.name)
		t.warnIf(r.Failed > 0 && r.Failed == r.Scored,
			"Every rollout failed the gate %s, whose highest value was %v. A gate passes above 0, or from its `threshold`.", c.name, r.Max)
		t.warnIf(c == t.engine.spanColumn && r.Scored > 0 && t.spanned == 0,
			"No score of %s has spans, so `span_reward` tells no steps apart. Either no rollout could be parsed, or this type of reward gives none.", c.name)
		for _, field := range slices.Sorted(maps.Keys(t.absent[c])) {
			t.warnIf(t.absent[c][field] == t.Groups, "The `when` of %s names %s, which no row has. Text in a condition needs quotes.", c.name, field)
		}
	}
}

func (t *tally) warnOfWeights(b *batches) {
	t.warnIf(b.latest != nil && b.latest.Step == nil,
		"The adaptive weights have not moved. Only a batch with a `step` and at least `min_rollouts` scored rollouts moves them, and never one for evaluation.")
	t.warnIf(b.overtaken > 0, "At %v of %v steps the weights stayed as they were, since other rollouts had taken the run to that step or beyond. "+
		"If this is a new run, give it a new name.", b.overtaken, len(b.byStep))
}

// warnOfInput warns of signs that the recipe does not fit the data.
func (t *tally) warnOfInput() {
	e := t.engine
	t.warnIf(t.unrewarded > 0, "No reward applied to %v of %v groups, so their advantages are 0.", t.unrewarded, t.Groups)
	t.warnIf(t.lone > 0, "%v of %v groups have one rollout and so no baseline: verl's convention passes the reward through, TRL's gives 0. "+
		"If rows belong together, name their column with --map id=COLUMN.", t.lone, t.Groups)
	t.warnIf(t.seemsPrefilled(),
		"The chat template seems to open the think block (%v of %v rollouts close one that they never opened). "+setPrefilled, t.onlyClosing, t.Rollouts)
	t.warnIf(e.prefilled && t.closing == 0, "The recipe has `thinking: prefilled`, but no rollout closes a think block, so none has an answer.")
	t.warnIf(t.cutOff > 0, "%v of %v rollouts were cut off, and handled by `truncated: %s`.", t.cutOff, t.Rollouts, e.truncated)
	t.warnIf(t.withReason == 0 && e.truncated != "score", "`truncated: %s` had no effect, as no rollout has a `finish_reason`.", e.truncated)
	t.warnIf(t.estimated > 0, "Lengths are estimated for %v of %v rollouts, which have no `tokens`.", t.estimated, t.Rollouts)
}

const setPrefilled = "Set `thinking: prefilled`, or an answer in unfinished thinking will be paid."

func (t *tally) seemsPrefilled() bool {
	return !t.engine.prefilled && (t.onlyClosing > 0 || t.promptsOpenThinking)
}
