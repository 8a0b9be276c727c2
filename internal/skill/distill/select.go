package distill

import (
	"context"
	"math"

	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/stats"
)

// A Trial scores a skill on work that no analyst has seen. It returns a score
// for each unit of that work, always in the same order. Higher is better, and
// nil is missing.
type Trial func(context.Context, *skill.Skill) ([]*float64, error)

// barred is the score of an attempt that failed a gate, until [compare] sets it beside another.
func barred() float64 { return math.Inf(-1) }

// beside returns a score, given the other skill's for the same unit. As in a group, a
// failed gate is worth 0 or the other's score if that is less, so it is never a gain.
func beside(own, other float64) float64 {
	switch {
	case own != barred():
		return own
	case other == barred():
		return 0
	}
	return min(other, 0)
}

// A Verdict says how the result compares with the start.
type Verdict string

// The verdicts.
const (
	Better    Verdict = "better"
	Same      Verdict = "same"
	Worse     Verdict = "worse"
	Untested  Verdict = "untested"  // nothing was held out, or too little of it could be scored
	Unchanged Verdict = "unchanged" // no edit was made
)

// A Comparison sets a candidate beside the start, on the units that have a score under both.
type Comparison struct {
	Compared int `json:"compared"`
	Missing  int `json:"missing"`
	// Before and After are mean scores.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Gained and Lost count the units whose score rose and fell.
	Gained int `json:"gained"`
	Lost   int `json:"lost"`
	// Clear means that the 95% interval of the share of changes that were gains lies on the mean's side of a half.
	Clear bool `json:"clear"`
}

// noise is the difference that rounding can make between equal means.
const noise = 1e-9

func compare(before, after []*float64) *Comparison {
	c := new(Comparison)
	for i, b := range before {
		if b == nil || after[i] == nil {
			c.Missing++
			continue
		}
		was, is := beside(*b, *after[i]), beside(*after[i], *b)
		c.Compared, c.Before, c.After = c.Compared+1, c.Before+was, c.After+is
		if is > was+noise {
			c.Gained++
		} else if is < was-noise {
			c.Lost++
		}
	}
	c.Before, c.After = c.Before/float64(max(c.Compared, 1)), c.After/float64(max(c.Compared, 1))
	if changed := float64(c.Gained + c.Lost); changed > 0 {
		low, high := stats.Wilson(float64(c.Gained)/changed, changed)
		c.Clear = low > 0.5 && c.gain() > 0 || high < 0.5 && c.gain() < 0
	}
	return c
}

func (c *Comparison) gain() float64 { return c.After - c.Before }

func (c *Candidate) verdict() Verdict {
	switch t := c.Trial; {
	case len(c.Edits) == 0:
		return Unchanged
	case t == nil || t.Compared <= t.Missing:
		// A skill that makes hard tasks unscorable must not win on the easy ones.
		return Untested
	case t.gain() > noise:
		return Better
	case t.gain() < -noise:
		return Worse
	}
	return Same
}

// beats reports whether c is to be preferred to an earlier candidate.
func (c *Candidate) beats(earlier *Candidate) bool {
	rank := map[Verdict]int{Better: 4, Same: 3, Untested: 2, Unchanged: 1, Worse: 0}
	mine, theirs := c.verdict(), earlier.verdict()
	if mine == theirs && (mine == Better || mine == Worse) {
		return c.Trial.gain() > earlier.Trial.gain()+noise
	}
	return rank[mine] > rank[theirs]
}

// choose tries each distinct candidate, and the start, and keeps the best.
func (r *Result) choose(ctx context.Context, trial Trial) error {
	scores := map[string][]*float64{}
	for i, c := range r.Candidates {
		if trial != nil && len(c.Edits) > 0 {
			for _, s := range []*skill.Skill{r.Start, c.skill} {
				if _, tried := scores[s.Hash()]; tried {
					continue
				}
				var err error
				if scores[s.Hash()], err = trial(ctx, s); err != nil {
					return err
				}
			}
			c.Trial = compare(scores[r.Start.Hash()], scores[c.skill.Hash()])
		}
		if c.beats(r.Candidates[r.Chosen]) {
			r.Chosen = i
		}
	}
	r.Skill, r.Verdict = r.Best().skill, r.Best().verdict()
	return nil
}
