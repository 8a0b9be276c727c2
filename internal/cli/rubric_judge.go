package cli

import (
	"path/filepath"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/judge/pointwise"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/rubric"
)

// A steeredJudge is the one reward of a recipe that a rubric or a guideline steers.
type steeredJudge struct {
	reward string
	// rubric is what the recipe gives it.
	rubric *rubric.Rubric
	// file is where a pairwise judge's rubric is, if it is not built in.
	file string
	// labels are a grade's, and nil for a pairwise judge.
	labels []string
	models []string
}

// steeredEngine builds the recipe, for the caller to close, with a rubric in
// place of its judge's unless that is nil. Explain has a grade give its reasons.
func (w *workshop) steeredEngine(r *rubric.Rubric, explain bool) (*engine.Engine, steeredJudge, error) {
	var j steeredJudge
	found := map[string]bool{}
	e, err := w.engine(func(name string, settings reward.Settings) error {
		switch s := settings.(type) {
		case *pairwise.Settings:
			found[name], j = true, steeredJudge{reward: name, file: reward.Env{Dir: filepath.Dir(w.Recipe)}.Path(s.Rubric), models: s.Models}
			s.Swap = func(own *rubric.Rubric) *rubric.Rubric {
				if j.rubric = own; r != nil {
					return r
				}
				return own
			}
		case *pointwise.Grade:
			found[name], j = true, steeredJudge{reward: name, rubric: rubric.ParseGuideline(s.Guideline), labels: s.Labels, models: s.Models}
			if s.Explain = explain; r != nil {
				s.Guideline = r.String()
			}
		}
		return nil
	})
	if err == nil && len(found) != 1 {
		e.Close()
		return nil, j, usagef("the recipe needs one reward of type pairwise or grade, and %s has %d; try --recipe pairwise", w.Recipe, len(found))
	}
	return e, j, err
}
