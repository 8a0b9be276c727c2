package distill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/skill"
)

// An Exam is labelled data for a judging skill, in three parts that share no
// prompt. The judge is blind to the labels throughout, as in `assay eval`: they
// reach a model only in the notes to the analysts, and only those of Learn.
type Exam struct {
	Learn, Select, Test *eval.Set
	// Open returns an engine that judges with a skill. It may be called concurrently.
	Open    func(*skill.Skill) (*engine.Engine, error)
	Judging eval.Options
	// Threshold is the least reward that accepts a response labelled right or wrong.
	Threshold float64
}

// Deal splits a set by prompt: a half to learn from, and a quarter each to select and to test on.
func (x *Exam) Deal(set *eval.Set) error {
	parts, err := set.Split(x.Judging.Seed, 2, 1, 1)
	if err != nil {
		return err
	}
	x.Learn, x.Select, x.Test = parts[0], parts[1], parts[2]
	return nil
}

// RunExam distils a judging skill from its own misses. It then scores the start
// and the result on the test part, once each, when nothing is left to choose.
// The report is the result's, with the start's as its comparison.
func (d *Distiller) RunExam(ctx context.Context, start *skill.Skill, x *Exam) (*Result, *eval.Report, error) {
	sit := func(ctx context.Context, title string, s *skill.Skill, set *eval.Set, observe observer) (*eval.Run, error) {
		if d.Stage != nil {
			step, then := d.Stage(title, 0), observe
			observe = func(c *eval.Case, responses []int, result *assay.Result) {
				if step(); then != nil {
					then(c, responses, result)
				}
			}
		}
		return x.sit(ctx, s, set, observe)
	}
	heard := map[*eval.Case][]sitting{}
	run, err := sit(ctx, "Judging the part to learn from", start, x.Learn, func(c *eval.Case, responses []int, result *assay.Result) {
		heard[c] = append(heard[c], sitting{responses, result.Rollouts})
	})
	if err != nil {
		return nil, nil, err
	}
	if _, err := eval.Measure(x.Learn, run, x.measuring()); err != nil {
		return nil, nil, err
	}
	episodes, unscored := x.episodes(run, heard)
	if len(episodes) == 0 && len(unscored) > 0 {
		return nil, nil, fmt.Errorf("the judge gave no verdict to learn from; the first: %s", unscored[0])
	}
	r, err := d.Run(ctx, start, episodes, func(ctx context.Context, s *skill.Skill) ([]*float64, error) {
		run, err := sit(ctx, "Judging the part to select on", s, x.Select, nil)
		if err != nil {
			return nil, err
		}
		return x.scores(run), nil
	})
	if err != nil {
		return nil, nil, err
	}
	r.Unscored = unscored

	before, err := sit(ctx, "Testing the start", start, x.Test, nil)
	after := before
	if err == nil && r.Verdict != Unchanged {
		after, err = sit(ctx, "Testing the result", r.Skill, x.Test, nil)
	}
	if err != nil {
		return nil, nil, err
	}
	report, err := x.compare(after, before)
	if err != nil {
		// What was learnt is still worth having.
		r.Unscored = append(r.Unscored, "the test part: "+err.Error())
	}
	return r, report, nil
}

type observer = func(*eval.Case, []int, *assay.Result)

// sit has the judge score a set with a skill.
func (x *Exam) sit(ctx context.Context, s *skill.Skill, set *eval.Set, observe observer) (*eval.Run, error) {
	e, err := x.Open(s)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	opts := x.Judging
	opts.Observe = observe
	run, err := eval.NewJudge(e, opts).Run(ctx, set)
	if err != nil {
		return nil, err
	}
	run.Cost = eval.Cost{} // the engines share their models, and so their bill
	return run, nil
}

func (x *Exam) measuring() eval.MeasureOptions { return eval.MeasureOptions{Threshold: x.Threshold} }

func (x *Exam) scores(run *eval.Run) []*float64 {
	units := eval.Units(x.Select, run, x.measuring())
	scores := make([]*float64, len(units))
	for i, u := range units {
		if u.Error == "" {
			scores[i] = &u.Score
		}
	}
	return scores
}

func (x *Exam) compare(after, before *eval.Run) (*eval.Report, error) {
	report, err := eval.Measure(x.Test, after, x.measuring())
	if err != nil {
		return nil, err
	}
	if report.Comparison, err = eval.Compare(x.Test, after, before, x.measuring()); err != nil {
		return nil, err
	}
	report.Recipe, report.Comparison.Against.Recipe = "after", "before"
	return report, nil
}

// episodes makes one of each case, from its first miss if it has any, so that
// a row with many pairs gives an edit no more support than a row with one.
func (x *Exam) episodes(run *eval.Run, heard map[*eval.Case][]sitting) (episodes []Episode, unscored []string) {
	chosen := make([]*eval.Unit, len(x.Learn.Cases))
	for _, u := range eval.Units(x.Learn, run, x.measuring()) {
		switch earlier := chosen[u.Case]; {
		case u.Error != "":
			unscored = append(unscored, caseName(x.Learn.Cases[u.Case], u.Case)+": "+u.Error)
		case u.Responses != nil && (earlier == nil || earlier.Right && !u.Right):
			chosen[u.Case] = &u
		}
	}
	for i, u := range chosen {
		if u == nil {
			continue
		}
		c := x.Learn.Cases[i]
		// The analyst sees a pair in the judge's shuffle, and learns which is better from the note.
		shown := slices.DeleteFunc(slices.Clone(run.Findings[i].Order), func(r int) bool { return !slices.Contains(u.Responses, r) })
		e := Episode{Trajectory: judged(caseName(c, i), c.Group, shown, heard[c], u.Right), Note: x.note(c, u, shown)}
		if !u.Right {
			e.Checker = &Checker{Retry: func(ctx context.Context, s *skill.Skill) (Check, error) { return x.retry(ctx, s, c, u.Nth) }}
		}
		episodes = append(episodes, e)
	}
	return episodes, unscored
}

func caseName(c *eval.Case, place int) string {
	return cmp.Or(c.Group.ID, fmt.Sprintf("%s:%d", c.File, cmp.Or(c.Line, place+1)))
}

func (x *Exam) note(c *eval.Case, u *eval.Unit, shown []int) string {
	label := fmt.Sprintf("The labels prefer response %d, whichever letter it is shown under.", slices.Index(shown, u.Responses[0])+1)
	if len(u.Responses) == 1 {
		label = fmt.Sprintf("The response is labelled %g, where 1 is right and 0 is wrong. A score of %g or more accepts it.", c.Labels[u.Responses[0]], x.Threshold)
	}
	if u.Right {
		return label + " The agent, a judge, agreed."
	}
	return label + " The agent, a judge, did not find that. It never sees labels, so a lesson must say what to look for in any responses, and never name a letter, a position or this case's answer."
}

// retry has the judge hear a case again, with a skill that holds an analyst's lessons.
func (x *Exam) retry(ctx context.Context, s *skill.Skill, c *eval.Case, nth int) (Check, error) {
	alone := x.Learn.With(c)
	run, err := x.sit(ctx, s, alone, nil)
	if err != nil {
		return Check{}, err
	}
	for _, u := range eval.Units(alone, run, x.measuring()) {
		if u.Nth == nth && u.Error != "" {
			cause, detail, _ := strings.Cut(u.Error, ": ")
			return Check{}, &llm.Failure{Cause: cause, Detail: detail}
		} else if u.Nth == nth && u.Right {
			return Check{Passed: true}, nil
		}
	}
	return Check{Detail: "The judge still disagrees with the labels."}, nil
}
