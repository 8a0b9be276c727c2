// Package distill improves a skill from an agent's trajectories, after
// Trace2Skill (arXiv 2603.25158). Analysts read each trajectory on its own, each
// report becomes a patch to the frozen skill, and a tree of merges makes one
// patch of them. docs/distill.md is the manual.
//
// It departs from the paper in these ways. Each edit carries the trajectories
// behind it, and code counts them. An analyst's fix is proved by the agent
// itself, on a second attempt that sees the lessons and no reference. A merge
// that fails loses no patch, and an edit that is not made is reported.
// Candidates are chosen on work that no analyst saw.
package distill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/trajectory"
)

// A Signal says which trajectories to learn from.
type Signal string

// The signals.
const (
	Errors    Signal = "error"
	Successes Signal = "success"
	Combined  Signal = "combined"
)

func (s Signal) admits(o trajectory.Outcome) bool {
	return o == trajectory.Fail && s != Successes || o == trajectory.Pass && (s == Successes || s == Combined)
}

// A Distiller holds the settings of a distillation. Only Model is required.
type Distiller struct {
	Model  *llm.Model
	Signal Signal // without it, Errors
	// Batch is the most patches in one merge; without it, 32.
	Batch int
	// MinSupport is the fewest trajectories that an edit needs.
	MinSupport int
	// Turns bounds an analyst's tool loop; without it, 30.
	Turns int
	// Candidates is how many skills to make from the reports, for a [Trial] to choose among.
	Candidates int
	Seed       int
	// Stage, if not nil, is told as each stage begins, and its result after each step.
	Stage func(title string, steps int) (step func())
}

// An Episode is a trajectory to learn from. One with no outcome gets its analyst's.
type Episode struct {
	Trajectory *trajectory.Trajectory
	// Note, if not "", tells the analyst what the log does not, such as why the result was wrong.
	Note string
	// Checker, if not nil, lets the analyst of a failure prove its fix.
	Checker *Checker
}

// Run distils episodes into a new version of start. The trial may be nil. A
// call that fails costs only its own part, and is in the result; an error means
// that the run had to end.
func (d *Distiller) Run(ctx context.Context, start *skill.Skill, episodes []Episode, trial Trial) (*Result, error) {
	start, err := Prepare(start)
	if err != nil {
		return nil, err
	}
	r := &Result{Start: start}
	if r.Analyses, err = d.analyseAll(ctx, start, episodes); err != nil {
		return nil, err
	}
	n := max(d.Candidates, 1)
	if trial == nil {
		n = 1
	}
	for i := range n {
		e := &evolution{Distiller: d, asker: d.asker(i), start: start, Candidate: new(Candidate)}
		if n > 1 {
			e.title = fmt.Sprintf("Candidate %d of %d: ", i+1, n)
		}
		if err := e.run(ctx, r.Analyses); err != nil {
			return nil, err
		}
		r.Candidates = append(r.Candidates, e.Candidate)
	}
	return r, r.choose(ctx, trial)
}

// Prepare returns a skill as [Distiller.Run] starts from it, with nothing before
// the front matter. No patch can mend front matter, so its faults are an error.
func Prepare(s *skill.Skill) (*skill.Skill, error) {
	files := maps.Clone(s.Files)
	files[skill.Main] = strings.TrimLeft(files[skill.Main], "\ufeff \t\r\n")
	s, err := skill.FromFiles(files)
	if err != nil {
		return nil, err
	}
	var faults []error
	for _, p := range s.Check() {
		faults = append(faults, errors.New(p.String()))
	}
	if faults != nil {
		return nil, fmt.Errorf("mend the skill's front matter first, since no edit may touch it:\n%w", errors.Join(faults...))
	}
	return s, nil
}

func (d *Distiller) turns() int { return cmp.Or(d.Turns, 30) }
