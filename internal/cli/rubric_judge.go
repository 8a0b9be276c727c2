package cli

import (
	"path/filepath"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/judge/pointwise"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/refine"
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
	e, err := w.engine(func(name string, settings reward.Settings) {
		switch s := settings.(type) {
		case *pairwise.Settings:
			found[name], j = true, steeredJudge{reward: name, file: reward.Path(filepath.Dir(w.Recipe), s.Rubric), models: s.Models}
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
	})
	if err == nil && len(found) != 1 {
		e.Close()
		return nil, j, w.needsOne("pairwise or grade", len(found), "try --recipe pairwise")
	}
	return e, j, err
}

// refinable is the judge as the packages that edit its rubric take it.
func (j steeredJudge) refinable(w *workshop) refine.Judge {
	open := func(r *rubric.Rubric, explain bool) (*engine.Engine, error) {
		e, _, err := w.steeredEngine(r, explain)
		return e, err
	}
	return refine.Judge{Open: open, Reward: j.reward, Start: j.rubric, Labels: j.labels}
}

// editor returns the model that --model names, or else the judge's own.
func (j steeredJudge) editor(w *workshop, name string) (*llm.Model, error) {
	if name == "" && len(j.models) > 0 {
		name = j.models[0]
	}
	return w.model("model", name)
}
