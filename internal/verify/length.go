package verify

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Length scores how long a rollout is.
type Length struct {
	Shape  string `key:"shape" default:"linear" enum:"linear,budget,overlong,target,thinking,cosine,relative" help:"How length becomes a reward. The shapes cosine and relative read correctness from the rewards in needs."`
	Max    int    `key:"max" min:"1" help:"The length at which the shape ends, in tokens, or in words for thinking. Every shape but target and relative requires it."`
	Buffer int    `key:"buffer" min:"1" help:"For overlong, the number of tokens before max over which the penalty grows."`
	Target int    `key:"target" min:"1" help:"For target, the number of tokens that scores 1."`
}

// ComparesRollouts implements [reward.MayCompare].
func (l *Length) ComparesRollouts() bool { return l.Shape == "relative" }

// New implements [reward.Settings].
func (l *Length) New(env reward.Env) (assay.Scorer, error) {
	if err := l.check(env); err != nil {
		return nil, err
	}
	if l.Shape == "thinking" {
		return reward.Pointwise(l.thinking), nil
	}
	rule := reward.Rule(func(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
		var shortest, longest float64
		if l.Shape == "relative" {
			shortest, longest = lengthRange(g)
		}
		return func(r *assay.Rollout) assay.Score {
			if !hasLength(r) {
				return assay.Missing("no length", "the response has neither tokens nor text")
			}
			n, estimated := reward.Tokens(r)
			right := !slices.ContainsFunc(env.Needs, func(name string) bool {
				x, applies := r.Rewards[name]
				return applies && x <= 0
			})
			x, reason := l.value(float64(n), right, shortest, longest)
			evidence := assay.Evidence{"tokens": n, "reason": reason}
			if estimated {
				evidence["estimated"] = true
			}
			return reward.Value(x, evidence)
		}, nil
	})
	switch l.Shape {
	case "overlong", "cosine":
		return floored{rule, -1}, nil
	case "relative":
		return floored{rule, -0.5}, nil
	}
	return rule, nil
}

// check refuses a key that the shape needs and lacks, or has and would ignore.
func (l *Length) check(env reward.Env) error {
	for _, key := range []struct {
		name        string
		set, needed bool
	}{
		{"max", l.Max > 0, l.Shape != "target" && l.Shape != "relative"},
		{"buffer", l.Buffer > 0, l.Shape == "overlong"},
		{"target", l.Target > 0, l.Shape == "target"},
	} {
		switch {
		case key.needed && !key.set:
			return settings.Errorf(key.name, "required by shape %s", l.Shape)
		case key.set && !key.needed:
			return settings.Errorf(key.name, "shape %s does not use it; remove it or choose another shape", l.Shape)
		}
	}
	if l.Buffer > l.Max {
		return settings.Errorf("buffer", "%d is more than max, %d", l.Buffer, l.Max)
	}
	if (l.Shape == "cosine" || l.Shape == "relative") && len(env.Needs) == 0 {
		return settings.Errorf("shape", "%s depends on correctness; add needs: [NAME] with the reward that measures it", l.Shape)
	}
	return nil
}

// value is the reward for n tokens. Only the relative shape reads the lengths
// of the group's shortest and longest rollouts.
func (l *Length) value(n float64, right bool, shortest, longest float64) (x float64, reason string) {
	limit := float64(l.Max)
	spent := min(n/limit, 1)
	reason = "is within max"
	if n > limit {
		reason = "is longer than max"
	}
	if !right && (l.Shape == "linear" || l.Shape == "budget" || l.Shape == "target") {
		// Otherwise giving up at once would beat an honest wrong attempt.
		return 0, "is wrong, so its length earns nothing"
	}
	switch l.Shape {
	case "budget":
		if n > limit {
			return 0, reason
		}
		return 1, reason
	case "overlong":
		if free := limit - float64(l.Buffer); n > free {
			return max(-1, (free-n)/float64(l.Buffer)), "runs into the buffer before max"
		}
		return 0, "ends before the buffer"
	case "target":
		target := float64(l.Target)
		return max(0, 1-math.Abs(n-target)/target), "is " + strconv.Itoa(int(math.Abs(n-target))) + " tokens from the target"
	case "cosine":
		size := 0.75 + 0.25*math.Cos(math.Pi*spent)
		if right {
			return size, "is right, so shorter is better"
		}
		return -size, "is wrong, so longer is better"
	case "relative":
		if shortest == longest {
			return 0, "is as long as every other rollout"
		}
		x = 0.5 - (n-shortest)/(longest-shortest)
		if right {
			return x, "is right, so shorter is better"
		}
		return min(0, x), "is wrong, so being short earns nothing"
	}
	return 1 - spent, reason
}

func hasLength(r *assay.Rollout) bool { return r.Tokens != nil || !r.NoText }

func lengthRange(g *assay.Group) (shortest, longest float64) {
	shortest = math.Inf(1)
	for i := range g.Rollouts {
		if r := &g.Rollouts[i]; hasLength(r) {
			n, _ := reward.Tokens(r)
			shortest, longest = min(shortest, float64(n)), max(longest, float64(n))
		}
	}
	return shortest, longest
}

// thinking is ToolRL's reward for the words in the last think block.
func (l *Length) thinking(r *assay.Rollout) assay.Score {
	if r.NoText {
		return assay.Missing("no text", "shape thinking counts words, so tokens are not enough")
	}
	start := strings.LastIndex(r.Text, reward.ThinkOpen)
	if start < 0 || !strings.Contains(r.Text, reward.ThinkClose) {
		return reward.Wrong("has no complete think block")
	}
	thought, _, _ := strings.Cut(r.Text[start+len(reward.ThinkOpen):], reward.ThinkClose)
	words := 0
	for range strings.FieldsFuncSeq(thought, reward.IsSpace) {
		words++
	}
	// Python's round works on the exact binary value, as formatting does.
	// Scaling by 100 and rounding would not.
	x, _ := strconv.ParseFloat(strconv.FormatFloat(float64(words)/float64(l.Max), 'f', 2, 64), 64)
	return reward.Value(min(x, 1), assay.Evidence{"words": words, "reason": "more thinking is better, up to max"})
}
