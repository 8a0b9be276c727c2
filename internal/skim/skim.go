// Package skim reads the numbers in a result line and passes over its evidence,
// fast enough to do so for every line that is recorded.
package skim

import (
	"math"
	"slices"
	"strings"
)

// NoStep is the step of a group that has none.
const NoStep = -1

// A Result is what [Result.Read] found in a line. It reuses its memory for the next.
type Result struct {
	ID       []byte // as JSON spells it, without the quotes
	Step     int64
	Rejected string // the cause, for a row that could not be read
	Rollouts []Rollout

	scores []Score
	words  map[string]string
}

// A Rollout is the numbers of an [assay.Outcome].
type Rollout struct {
	Reward, Advantage float64 // Reward is NaN if there is none
	Kept, Conflict    bool
	FailedGate        string
	Scores            []Score
}

// A Score is the numbers of an [assay.Score].
type Score struct {
	Reward string
	Value  float64 // NaN if it is missing or skipped
	Cause  string  // why it is missing
}

// Read replaces r with a line's content. It takes the compact JSON that the
// engine writes; of anything else it reads what it can.
func (r *Result) Read(line []byte) {
	*r = Result{Step: NoStep, Rollouts: r.Rollouts[:0], scores: r.scores[:0], words: r.words}
	c := cursor{rest: line}
	for more := c.eat('{'); more; more = c.eat(',') {
		switch string(c.key()) {
		case "id":
			r.ID = c.text()
		case "step":
			if step := c.number(); step >= 0 {
				r.Step = int64(step)
			}
		case "error":
			r.Rejected = r.cause(c.text())
		case "rollouts":
			for more := c.open('[', ']'); more; more = c.next(']') {
				r.Rollouts = append(r.Rollouts, r.rollout(&c))
			}
		default:
			c.skip()
		}
	}
}

func (r *Result) rollout(c *cursor) Rollout {
	o, first := Rollout{Reward: math.NaN()}, len(r.scores)
	for more := c.open('{', '}'); more; more = c.next('}') {
		switch string(c.key()) {
		case "reward":
			o.Reward = c.number()
		case "advantage":
			o.Advantage = c.number()
		case "kept":
			o.Kept = string(c.skip()) == "true"
		case "failed_gate":
			o.FailedGate = r.word(c.text())
		case "snr":
			o.Conflict = !math.IsNaN(c.number())
		case "scores":
			for more := c.open('{', '}'); more; more = c.next('}') {
				r.scores = append(r.scores, r.score(c))
			}
		default:
			c.skip()
		}
	}
	o.Scores = slices.Clip(r.scores[first:])
	return o
}

func (r *Result) score(c *cursor) Score {
	s := Score{Reward: r.word(c.key()), Value: math.NaN()}
	for more := c.open('{', '}'); more; more = c.next('}') {
		switch string(c.key()) {
		case "value":
			s.Value = c.number()
		case "error":
			s.Cause = r.cause(c.text())
		default:
			c.skip()
		}
	}
	return s
}

// cause returns the few fixed words that an error starts with.
func (r *Result) cause(written []byte) string {
	const longest = 80 // in case a scorer makes its causes up freely
	cause, _, _ := strings.Cut(unescape(written), ": ")
	return strings.ToValidUTF8(cause[:min(len(cause), longest)], "")
}

// word decodes a name, once for all the lines that have it.
func (r *Result) word(written []byte) string {
	word, ok := r.words[string(written)]
	if !ok {
		if r.words == nil || len(r.words) > 1024 {
			r.words = map[string]string{}
		}
		word = unescape(written)
		r.words[string(written)] = word
	}
	return word
}

// Keep returns the result, without its ID, in memory that the next Read leaves alone.
func (r *Result) Keep() Result {
	kept := Result{Step: r.Step, Rejected: r.Rejected, Rollouts: r.Rollouts, scores: r.scores}
	r.Rollouts, r.scores = make([]Rollout, 0, len(r.Rollouts)), make([]Score, 0, len(r.scores))
	return kept
}

// Name returns the group's id.
func (r *Result) Name() string { return unescape(r.ID) }

// Conflicted reports whether rewards disagree about any rollout.
func (r *Result) Conflicted() bool {
	return slices.ContainsFunc(r.Rollouts, func(o Rollout) bool { return o.Conflict })
}

// Failed reports whether the row was rejected or any score is missing.
func (r *Result) Failed() bool {
	return r.Rejected != "" || slices.ContainsFunc(r.scores, func(s Score) bool { return s.Cause != "" })
}

// Peak returns the size of the largest advantage. It is 0 for a lone rollout,
// which has no group to stand out from.
func (r *Result) Peak() (peak float64) {
	for _, o := range r.Rollouts {
		if size := math.Abs(o.Advantage); size > peak && len(r.Rollouts) > 1 {
			peak = size
		}
	}
	return peak
}
