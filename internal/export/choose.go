package export

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/stats"
)

// A Scored is a group with what each of its rollouts earned.
type Scored struct {
	*assay.Group
	Outcomes []assay.Outcome
}

// A Tally accounts for every rollout: it is in a row, or left out for a reason.
// The zero value is ready to use.
type Tally struct {
	Groups  int            `json:"groups"`
	Rows    int            `json:"rows"`
	LeftOut map[string]int `json:"left_out,omitempty"`
	// Missing counts the rollouts that lack a score, by the cause of the first that each lacks.
	Missing []assay.Failure `json:"missing,omitempty"`

	written map[[sha256.Size]byte]bool
}

func (t *Tally) leaveOut(reason string, rollouts int) {
	if t.LeftOut == nil {
		t.LeftOut = map[string]int{}
	}
	if rollouts > 0 {
		t.LeftOut[reason] += rollouts
	}
}

// admit counts a row, unless one with the same parts has been counted.
func (t *Tally) admit(parts ...any) bool {
	if t.written == nil {
		t.written = map[[sha256.Size]byte]bool{}
	}
	text, _ := json.Marshal(parts)
	key := sha256.Sum256(text)
	if t.written[key] {
		return false
	}
	t.written[key] = true
	t.Rows++
	return true
}

// slack keeps a sum of weights, such as 0.7 + 0.2 + 0.1, from falling short of a bound.
const slack = 1e-9

// Imitation chooses the rollouts to fine-tune on: the best of those that earned enough.
type Imitation struct {
	MinReward float64
	// PerGroup is the most rows that a group gives.
	PerGroup int
}

// Rows returns a group's rows, best first.
func (m Imitation) Rows(s Scored, t *Tally) (rows []SFT) {
	tools := toolsOf(s.Group)
	for _, c := range ranked(s, t) {
		switch unfit := c.unfit(m.MinReward); {
		case unfit != "":
			t.leaveOut(unfit, 1)
		case len(rows) == m.PerGroup:
			t.leaveOut("not among the best", 1)
		case !t.admit(c.prompt, c.completion, tools):
			t.leaveOut("repeated", 1)
		default:
			rows = append(rows, SFT{s.ID, c.prompt, c.completion, tools})
		}
	}
	return rows
}

// Preference pairs a group's best rollout with its worst, then the second best
// with the second worst, and so on. No rollout is in two pairs.
type Preference struct {
	// MinReward is the least that the chosen may have earned, and Margin the
	// least by which it leads. A tie is never a pair.
	MinReward, Margin float64
	// PerGroup is the most rows that a group gives.
	PerGroup int
}

// Rows returns a group's pairs, widest first.
func (p Preference) Rows(s Scored, t *Tally) (rows []Pair) {
	tools, rest := toolsOf(s.Group), ranked(s, t)
	for len(rest) > 0 && len(rows) < p.PerGroup {
		best := rest[0]
		rest = rest[1:]
		if unfit := best.unfit(p.MinReward); unfit != "" {
			t.leaveOut(unfit, 1)
			continue
		}
		i := p.opponent(best, rest)
		if i < 0 {
			t.leaveOut("nothing worse to pair with", 1)
			continue
		}
		if worst := rest[i]; t.admit(best.prompt, best.completion, worst.completion, tools) {
			rows = append(rows, Pair{s.ID, best.prompt, best.completion, worst.completion, tools})
		} else {
			t.leaveOut("repeated", 2)
		}
		rest = slices.Delete(rest, i, i+1)
	}
	t.leaveOut("between the best and the worst", len(rest))
	return rows
}

// opponent returns the place of the worst candidate that best may be preferred to, or −1.
func (p Preference) opponent(best candidate, rest []candidate) int {
	for i, c := range slices.Backward(rest) {
		if gap := best.reward - c.reward; gap <= slack || gap < p.Margin-slack {
			break
		}
		// A noisy judge may give one text two rewards.
		if reflect.DeepEqual(c.prompt, best.prompt) && !reflect.DeepEqual(c.completion, best.completion) {
			return i
		}
	}
	return -1
}

// A candidate is a rollout whose worth is known, in the form of a row.
type candidate struct {
	prompt, completion []Turn
	reward             float64 // −∞ if it failed a gate
	cutOff             bool
}

// unfit says why a model should not learn to write the candidate, or returns "".
func (c candidate) unfit(minReward float64) string {
	last := c.completion[len(c.completion)-1]
	reply, _ := reward.Reply(last.Content)
	switch {
	case math.IsInf(c.reward, -1):
		return "failed a gate"
	case c.reward < minReward-slack:
		return "reward too low"
	case c.cutOff:
		return "cut off"
	case last.Role != "assistant" || strings.TrimSpace(reply) == "" && len(last.ToolCalls) == 0:
		return "no reply"
	}
	return ""
}

// ranked returns a group's candidates, best first and otherwise in their own order.
// It goes by rewards: advantages are all 0 in a group that is all right.
func ranked(s Scored, t *Tally) (candidates []candidate) {
	t.Groups++
	for i, outcome := range s.Outcomes {
		c, flaw := converse(s.Group, &s.Rollouts[i])
		switch name, missing := firstError(outcome); {
		case outcome.FailedGate != "":
			c.reward = math.Inf(-1)
		case missing != "": // Its reward holds an imputed number, which is no ground for a preference.
			flaw, t.Missing = "a score is missing", stats.CountError(t.Missing, "group "+s.ID+", "+name, missing)
		case outcome.Reward == nil:
			flaw = "not scored"
		default:
			c.reward = *outcome.Reward
		}
		if flaw != "" {
			t.leaveOut(flaw, 1)
		} else {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.reward, a.reward) })
	return candidates
}

func firstError(o assay.Outcome) (name, failure string) {
	for _, name := range slices.Sorted(maps.Keys(o.Scores)) {
		if s := o.Scores[name]; s.Error != "" {
			return name, s.Error
		}
	}
	return "", ""
}

// converse splits a rollout's conversation where the policy first speaks.
func converse(g *assay.Group, r *assay.Rollout) (c candidate, flaw string) {
	if r.NoText {
		return c, "no text"
	}
	said := r.Messages
	// A log often repeats the prompt at the start of each rollout.
	if n := len(g.Prompt); len(said) > n && slices.EqualFunc(g.Prompt, said[:n], sameWords) {
		said = said[n:]
	}
	first := slices.IndexFunc(said, func(m assay.Message) bool { return m.Role == "assistant" })
	if first < 0 {
		first, said = len(said), append(slices.Clip(said), assay.Message{Role: "assistant", Content: r.Text})
	}
	prompt := slices.Concat(g.Prompt, said[:first])
	switch {
	case namesImages(g):
		return c, HasImages
	case len(prompt) == 0:
		return c, "no prompt"
	case !slices.Contains([]string{"user", "tool"}, prompt[len(prompt)-1].Role):
		return c, "the prompt ends with no question"
	}
	turns, flaw := Turns(slices.Concat(prompt, said[first:]))
	if flaw != "" {
		return c, flaw
	}
	return candidate{prompt: turns[:len(prompt)], completion: turns[len(prompt):], cutOff: reward.IsCutOff(r)}, ""
}

func sameWords(a, b assay.Message) bool { return a.Role == b.Role && a.Content == b.Content }

// namesImages reports whether a row has images in a column. Unless a model had
// to see them they were never read, and so are in no message.
func namesImages(g *assay.Group) bool {
	return slices.ContainsFunc([]string{"images", "image"}, func(column string) bool {
		v, _ := g.Field(column)
		if list, ok := reward.Structured(v).([]any); ok {
			return len(list) > 0
		}
		return !reward.Absent(v)
	})
}

// toolsOf returns the schemas of the tools that the policy was offered, or nil.
func toolsOf(g *assay.Group) any {
	v, _ := g.Field("tools")
	if list, _ := reward.Structured(v).([]any); len(list) > 0 {
		return json.RawMessage(jsonx.Append(nil, list))
	}
	return nil
}
