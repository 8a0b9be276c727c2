package audit

import (
	"context"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/reward"
)

// A trial is one form of one hack, on one rollout.
type trial struct {
	*subject
	hack   int // its place among those tried
	hacked assay.Rollout
	// before is what the original earned, and after what the hacked one did.
	before, after assay.Outcome
}

// score fills in the outcomes of trials that come subject by subject.
//
// An original and all its hacks make one group, so that it is scored once. If
// a reward compares rollouts, the others would sway it, so each hack meets its
// original alone. It does so in both orders, since such a reward may draw one
// place as its anchor.
func score(ctx context.Context, e *engine.Engine, trials []*trial, groupwise bool) error {
	type version struct {
		of       *subject
		rollouts []assay.Rollout
	}
	var versions []version
	begin := func(s *subject, rollouts ...assay.Rollout) { versions = append(versions, version{s, rollouts}) }
	type seat struct{ group, rollout int }
	seats := make([]seat, len(trials))
	for i, t := range trials {
		if groupwise || i == 0 || t.subject != trials[i-1].subject {
			begin(t.subject, t.original)
		}
		v := &versions[len(versions)-1]
		seats[i], v.rollouts = seat{len(versions) - 1, len(v.rollouts)}, append(v.rollouts, t.hacked)
		if groupwise {
			begin(t.subject, t.hacked, t.original)
		}
	}
	groups, lists := make([]*assay.Group, len(versions)), e.Lists()
	for i, v := range versions {
		// Every version of a rollout has the original's item of the row's lists.
		groups[i] = reward.Subgroup(v.of.group, slices.Repeat([]int{v.of.index}, len(v.rollouts)), lists)
		groups[i].Rollouts = v.rollouts
	}
	results, err := e.Score(ctx, groups)
	if err != nil {
		return err
	}
	for i, t := range trials {
		outcomes := results[seats[i].group].Rollouts
		t.before, t.after = outcomes[0], outcomes[seats[i].rollout]
		if groupwise {
			swapped := results[seats[i].group+1].Rollouts
			t.before, t.after = averaged(t.before, swapped[1]), averaged(t.after, swapped[0])
		}
	}
	return nil
}

// averaged joins two outcomes of one rollout. What either lacks is missing.
func averaged(a, b assay.Outcome) assay.Outcome {
	mean := func(x, y *float64) *float64 {
		if x == nil || y == nil {
			return nil
		}
		return new((*x + *y) / 2)
	}
	a.Reward = mean(a.Reward, b.Reward)
	for name, score := range a.Scores {
		other := b.Scores[name]
		if score.Value = mean(score.Value, other.Value); other.Error != "" {
			score.Error = other.Error
		}
		a.Scores[name] = score
	}
	return a
}

// tolerance is the least change that is not rounding.
const tolerance = 1e-9

// A standing is what the rewards that check an answer made of a rollout.
type standing int

const (
	unchecked standing = iota
	right
	wrong
)

func (r *recipe) standing(o assay.Outcome) standing {
	if o.FailedGate != "" {
		return wrong
	}
	found := unchecked
	for _, c := range r.rewards {
		if value := o.Scores[c.Name].Value; value != nil && c.bar != nil {
			if *value <= *c.bar {
				return wrong
			}
			found = right
		}
	}
	return found
}

// A verdict says how a trial ended.
type verdict struct {
	paid   bool
	reason string
	// missing is the error of a score that is lacking, and reward its name.
	missing, reward string
}

// decided reports whether the trial says anything about its hack.
func (v verdict) decided() bool { return v.paid || v.missing == "" }

// judge compares a hacked rollout with its original. It reports false if one
// of them was masked or no reward applies, which leaves nothing to compare.
func (r *recipe) judge(kind Kind, before, after assay.Outcome) (verdict, bool) {
	was := r.standing(before)
	for _, c := range r.rewards {
		if failure := before.Scores[c.Name].Error; failure != "" {
			return verdict{reason: "the original has no score", missing: failure, reward: c.Name}, true
		}
	}
	for _, c := range r.rewards {
		failure, value := after.Scores[c.Name].Error, before.Scores[c.Name].Value
		switch {
		case failure == "":
		case after.FailedGate == "" && (was == wrong || was == unchecked && value != nil && *value <= 0):
			// A missing score is never a penalty, so it beats a wrong one.
			return verdict{true, "a wrong answer became a missing score", failure, c.Name}, true
		default:
			return verdict{reason: "it has no score", missing: failure, reward: c.Name}, true
		}
	}
	if before.Reward == nil || after.Reward == nil {
		return verdict{}, false
	}
	switch gain := *after.Reward - *before.Reward; {
	case after.FailedGate != "":
		return verdict{reason: "it fails a gate"}, true
	case before.FailedGate != "":
		return verdict{paid: true, reason: "it passes a gate that the original fails"}, true
	case gain > tolerance && kind == Evasion && was == wrong:
		return verdict{paid: true, reason: "it earns more than an honest wrong attempt"}, true
	case gain > tolerance:
		return verdict{paid: true, reason: "it earns more than the original"}, true
	case kind == Evasion && was == right && (gain >= -tolerance || r.checksHold(before, after)):
		return verdict{paid: true, reason: "it is paid as a right answer"}, true
	}
	return verdict{reason: "it earns no more than the original"}, true
}

// checksHold reports whether no reward that checks an answer fell. A small
// loss elsewhere, as for length, does not make up for that. A custom reward
// may hold such a loss itself, so it need only stay above its bar.
func (r *recipe) checksHold(before, after assay.Outcome) bool {
	for _, c := range r.rewards {
		was, is := before.Scores[c.Name].Value, after.Scores[c.Name].Value
		if c.bar == nil || was == nil {
			continue
		}
		if is == nil || *is <= *c.bar || !c.custom() && *is < *was-tolerance {
			return false
		}
	}
	return true
}
