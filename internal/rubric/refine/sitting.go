package refine

import (
	"context"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/rubric"
)

// A Sitting is what a judge made of a set with one version of its rubric,
// counted as a [Search] counts it. It is for work that has no search around it.
type Sitting struct {
	// Set and Run are for package eval to measure. The cases keep their places.
	Set    *eval.Set
	Run    *eval.Run
	Misses []Miss
}

// Suits returns an error if a set has grades that the judge cannot give.
func (j Judge) Suits(set *eval.Set) (err error) {
	if j.Labels != nil {
		_, err = gradesOf(set, j.Labels)
	}
	return err
}

// Sit has the judge score a set with a version, and calls step as it goes.
func (j Judge) Sit(ctx context.Context, r *rubric.Rubric, set *eval.Set, opts eval.Options, step func()) (_ *Sitting, err error) {
	s, v := &Search{Options: Options{Judging: opts}, judge: j, feedback: set}, &version{Rubric: r}
	if r != j.Start {
		v.parent = &version{Rubric: j.Start}
	}
	if j.Labels != nil {
		if s.grades, err = gradesOf(set, j.Labels); err != nil {
			return nil, err
		}
	}
	h, err := s.hear(ctx, v, set, false, step)
	if err != nil {
		return nil, err
	}
	sitting := &Sitting{Misses: s.misses(h)}
	sitting.Set, sitting.Run = s.marked(h)
	return sitting, nil
}
