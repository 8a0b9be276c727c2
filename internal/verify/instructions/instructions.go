// Package instructions is the reward for following verifiable instructions:
// the 25 constraints of IFEval and the 29 that IF-RLVR adds.
//
// The 25 follow Google's checker, so that scores compare with published ones.
// The 29 follow open-instruct's, except where it contradicts the instruction
// that the policy was shown. Nothing is drawn at random: an argument that is
// missing makes the reference bad. docs/instructions.md lists every rule and
// every departure.
package instructions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Settings are the recipe keys of the instructions reward.
type Settings struct {
	Mode        string `key:"mode" default:"strict" enum:"strict,loose" help:"Whether a constraint must hold on the reply as it is, or may hold without its first line, last line or asterisks."`
	Score       string `key:"score" default:"all" enum:"all,share" help:"Whether the score is 1 only when all constraints are met, or the share that are."`
	Constraints any    `key:"constraints" help:"Constraints for every row, as a list of ids or of mappings with an id and its arguments. Without it each row's reference has them."`
}

// ReadsReference implements [reward.MayReadReference].
func (s *Settings) ReadsReference() bool { return s.Constraints == nil }

// New implements [reward.Settings].
func (s *Settings) New(reward.Env) (assay.Scorer, error) {
	if s.ReadsReference() {
		return reward.Rule(s.rule), nil
	}
	constraints, err := readRecipe(s.Constraints)
	if err != nil {
		return nil, settings.Errorf("constraints", "%v", err)
	}
	return reward.Pointwise(s.scorer(constraints)), nil
}

func (s *Settings) rule(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
	if reward.Absent(g.Reference) {
		return nil, reward.NoReference()
	}
	constraints, err := readReference(g.Reference)
	if err != nil {
		return nil, reward.BadReference("%v", err)
	}
	return s.scorer(constraints), nil
}

func (s *Settings) scorer(constraints []constraint) func(*assay.Rollout) assay.Score {
	return func(r *assay.Rollout) assay.Score {
		readings, noAnswer := s.readings(r.Text)
		verdicts := make([]any, len(constraints))
		met := 0
		for i, c := range constraints {
			pass, reason := false, noAnswer
			if noAnswer == "" {
				pass, reason = c.checkAny(readings)
			}
			if pass {
				met++
			}
			verdicts[i] = map[string]any{"id": c.id, "pass": pass, "reason": reason}
		}
		evidence := assay.Evidence{"constraints": verdicts, "reason": noAnswer}
		if noAnswer == "" {
			evidence["reason"] = fmt.Sprintf("meets %d of %s", met, count(len(constraints), "constraint"))
		}
		if s.Score == "share" {
			return reward.Value(float64(met)/float64(len(constraints)), evidence)
		}
		return reward.Verdict(met == len(constraints), evidence)
	}
}

// A reading is a form of the reply on which a constraint may hold.
type reading struct {
	text string
	note string // how it differs from the reply, to follow a reason
}

// readings returns the reply and, in loose mode, its other forms that are
// distinct and not blank. If there is no reply it says why instead.
func (s *Settings) readings(response string) (_ []reading, noAnswer string) {
	reply, finished := reward.Reply(response)
	switch {
	case !finished:
		return nil, reward.Unfinished
	case isBlank(reply):
		return nil, "no answer: the reply is blank"
	case len(reply) < len(response):
		// The line breaks after a think block are not the reply's first line.
		reply = strings.TrimLeftFunc(reply, reward.IsSpace)
	}
	readings := []reading{{text: reply}}
	if s.Mode != "loose" {
		return readings, ""
	}
	add := func(text, note string) {
		if !isBlank(text) && !slices.ContainsFunc(readings, func(r reading) bool { return r.text == text }) {
			readings = append(readings, reading{text, note})
		}
	}
	_, tail, _ := strings.Cut(reply, "\n")
	add(trim(tail), ", without the first line")
	add(trim(withoutLastLine(reply)), ", without the last line")
	add(trim(withoutLastLine(tail)), ", without the first and last lines")
	for _, r := range readings {
		add(strings.ReplaceAll(r.text, "*", ""), r.note+", without asterisks")
	}
	return readings, ""
}

func withoutLastLine(text string) string { return text[:max(0, strings.LastIndexByte(text, '\n'))] }

// A constraint is a rule with its arguments.
type constraint struct {
	id    string
	check check
}

// checkAny returns the verdict on the first reading that passes, or else that
// on the reply itself.
func (c constraint) checkAny(readings []reading) (pass bool, reason string) {
	if pass, reason = c.check(readings[0].text); pass {
		return true, reason
	}
	for _, r := range readings[1:] {
		if pass, reason := c.check(r.text); pass {
			return true, reason + r.note
		}
	}
	return false, reason
}
