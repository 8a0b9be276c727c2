package skim

import "math"

// A Kind is what a tally counts. The store keeps these numbers, so add only at the end.
type Kind int

// The kinds of tally.
const (
	Groups    Kind = iota // result lines; Total is their rollouts
	Values                // a reward's values, or with no name the summed reward's
	Missing               // a reward's missing scores of one cause
	Rejected              // unreadable rows of one cause
	Conflicts             // rollouts on which rewards disagree
	Stopped               // rollouts that failed a gate
	Dropped               // rollouts that were not kept
)

// A Key names a tally.
type Key struct {
	Step          int64
	Kind          Kind
	Reward, Cause string
}

// A Tally sums some numbers. Tallies can be added together and taken apart
// again, so a retry can undo its earlier attempt.
type Tally struct {
	N              int
	Total, Squares float64
	First, Last    int // the lines that it draws on lie within these
}

// Merge adds another tally to t.
func (t *Tally) Merge(u Tally) {
	if *t == (Tally{}) {
		t.First = u.First
	}
	t.N, t.Total, t.Squares = t.N+u.N, t.Total+u.Total, t.Squares+u.Squares
	t.First, t.Last = min(t.First, u.First), max(t.Last, u.Last)
}

// Mean is NaN for an empty tally.
func (t Tally) Mean() float64 {
	if t.N == 0 {
		return math.NaN()
	}
	return t.Total / float64(t.N)
}

// Std returns the sample standard deviation.
func (t Tally) Std() float64 {
	return math.Sqrt(max(t.Squares-t.Total*t.Mean(), 0) / float64(max(t.N-1, 1)))
}

// Tallies sum up result lines by step.
type Tallies map[Key]*Tally

// At returns the tally for a key, which it adds if need be.
func (all Tallies) At(key Key) *Tally {
	t := all[key]
	if t == nil {
		t = new(Tally)
		all[key] = t
	}
	return t
}

// Add counts the result that is a run's line seq.
func (all Tallies) Add(r *Result, seq int) { all.count(r, seq, 1) }

// Remove undoes an Add.
func (all Tallies) Remove(r *Result, seq int) { all.count(r, seq, -1) }

func (all Tallies) count(r *Result, seq, sign int) {
	add := func(kind Kind, reward, cause string, x float64) {
		const largest = 1e100 // PostgreSQL refuses a sum that overflows
		x = min(max(x, -largest), largest)
		all.At(Key{r.Step, kind, reward, cause}).Merge(Tally{sign, float64(sign) * x, float64(sign) * x * x, seq, seq})
	}
	add(Groups, "", "", float64(len(r.Rollouts)))
	if r.Rejected != "" {
		add(Rejected, "", r.Rejected, 0)
	}
	for _, o := range r.Rollouts {
		if !math.IsNaN(o.Reward) {
			add(Values, "", "", o.Reward)
		}
		if o.Conflict {
			add(Conflicts, "", "", 0)
		}
		if o.FailedGate != "" {
			add(Stopped, o.FailedGate, "", 0)
		}
		if !o.Kept {
			add(Dropped, "", "", 0)
		}
		for _, s := range o.Scores {
			if !math.IsNaN(s.Value) {
				add(Values, s.Reward, "", s.Value)
			} else if s.Cause != "" {
				add(Missing, s.Reward, s.Cause, 0)
			}
		}
	}
}
