// Package refine improves a judge's rubric from the judge's own mistakes.
// docs/refine.md is its manual.
//
// One search serves OpenRS's evolution of a meta-rubric (arXiv 2602.14069) and
// AFRL's of a guideline (arXiv 2602.10006). A proposer reads misses on one part
// of the data and writes edits, a second part selects among the versions they
// make, and a third is scored once, when nothing is left to choose.
//
// Neither paper gives the procedure, so its constants, prompt and tests are ours.
// OpenRS trains its proposer, where we only write the rows to train one on. Its
// fitness is the judge's alone, where ours is the whole recipe's, as eval counts it.
package refine

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/rubric"
)

// A Judge is the reward of a recipe whose rubric is to be improved.
type Judge struct {
	// Open builds the recipe with a rubric or, given nil, as it is written.
	// Explain asks a grade for its reasons. It may be called concurrently.
	Open   func(r *rubric.Rubric, explain bool) (*engine.Engine, error)
	Reward string
	Start  *rubric.Rubric
	// Labels are a grade's, from worst to best, and nil for a pairwise judge.
	Labels []string
}

// Options adjust a [Search].
type Options struct {
	Rounds int
	// Budget bounds the work, in rows judged and requests to the proposer.
	// What the cache answers counts too, so that a resumed run ends the same. 0 is 50 for each row.
	Budget int
	// Judging's seed also draws the split.
	Judging eval.Options
	// Stage, if not nil, is told of each stage and its steps, or 0 if they are not known.
	Stage func(title string, total int) (step func())
}

// A shape is how wide a search is.
type shape struct{ beam, children int }

const (
	defaultPasses = 50
	// patience is how many rounds in a row may bring no gain.
	patience = 3
)

// A Search is one refinement, ready to run once.
type Search struct {
	Options
	shape
	judge    Judge
	proposer *llm.Model
	// grades is the gold value of each label, or nil unless a grade is to match graded data.
	grades []float64

	feedback, selection, test *eval.Set
	// rare are the feedback rows with a label that selection has too few of to guard.
	rare *eval.Set

	versions map[string]*version // by hash
	result   Result
}

// New splits the data and checks that it suits the judge and the budget. It calls no model.
func New(j Judge, proposer *llm.Model, set *eval.Set, opts Options) (*Search, error) {
	s := &Search{Options: opts, shape: shape{beam: 4, children: 8}, judge: j, proposer: proposer, versions: map[string]*version{}}
	parts, err := set.Split(opts.Judging.Seed, 4, 3, 3)
	if err != nil {
		return nil, fmt.Errorf("%w: for feedback, selection and the test", err)
	}
	s.feedback, s.selection, s.test, s.rare = parts[0], parts[1], parts[2], set.With()
	if j.Labels != nil {
		s.shape = shape{beam: 1, children: 1}
		if s.grades, err = gradesOf(set, j.Labels); err != nil {
			return nil, err
		}
		s.rare = rareRows(s.feedback, s.selection)
	}
	if s.Budget == 0 {
		s.Budget = defaultPasses * len(set.Cases)
	}
	if least := s.trialCost() + s.roundCost() + s.testCost(); s.Budget < least {
		return nil, fmt.Errorf("a budget of %d cannot try one edit on this data; give at least %d, or fewer rows", s.Budget, least)
	}
	if s.Stage == nil {
		s.Stage = func(string, int) func() { return func() {} }
	}
	s.result = Result{Budget: s.Budget, Rows: Rows{len(s.feedback.Cases), len(s.selection.Cases), len(s.test.Cases)}, Rejected: set.Rejected, Notes: set.Notes}
	return s, nil
}

// Run searches, and then scores the start and the best version on the test part.
func (s *Search) Run(ctx context.Context) (*Result, error) {
	start, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	best, err := s.climb(ctx, start)
	if err != nil {
		return nil, err
	}
	if err := s.examine(ctx, start, best); err != nil {
		return nil, err
	}
	return &s.result, nil
}

// trialCost is that of measuring one version.
func (s *Search) trialCost() int { return len(s.selection.Cases) + len(s.rare.Cases) }

// roundCost is the most that it takes to get and measure a version's first child.
func (s *Search) roundCost() int {
	cost := len(s.feedback.Cases) + 1 + s.trialCost()
	if s.judge.Labels != nil {
		cost += min(maxMisses, len(s.feedback.Cases))
	}
	return cost
}

func (s *Search) testCost() int { return 2 * len(s.test.Cases) }

// left is the budget that is neither spent nor kept for the test.
func (s *Search) left() int { return s.Budget - s.result.Spent - s.testCost() }
