// Package code scores a response's program by running it, in the sandbox,
// against function tests or cases of standard input and output.
//
// The expected values never share a process with the program. Output is
// compared here, and function tests run beside the program, not in it.
package code

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/slots"
)

// Settings are the recipe keys of the type code.
type Settings struct {
	Scoring   string        `key:"score" default:"all" enum:"all,share" help:"Give 1 only if every test passes, or give the share that pass."`
	Timeout   time.Duration `key:"timeout" default:"6s" help:"The CPU time and sleep that one test or case may take. Waiting for a core does not count."`
	Prelude   string        `key:"prelude" help:"Python to put before every Python program, such as from typing import *."`
	Language  string        `key:"language" default:"python" help:"The language of rows whose reference names none."`
	Languages settings.Node `key:"languages" help:"How to run languages other than Python, by name."`
}

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (assay.Scorer, error) {
	languages, err := readLanguages(s.Languages)
	if err != nil {
		return nil, err
	}
	if _, err := languages.find(s.Language); err != nil {
		return nil, settings.Errorf("language", "%v", err)
	}
	box, err := env.Sandbox()
	return &scorer{Settings: s, languages: languages, box: box}, err
}

type scorer struct {
	*Settings
	languages languages
	box       *sandbox.Sandbox
	record    record
}

// A check is one step of a job, and the way to tell whether it went right.
type check struct {
	step sandbox.Step
	// judge returns nil for a pass, or else evidence with a reason. Its error is a bad reference.
	judge func(sandbox.Outcome) (assay.Evidence, error)
}

// Score implements [assay.Scorer]. Equal programs are run once.
func (s *scorer) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	t, err := s.readTask(g.Reference)
	if err != nil {
		return slices.Repeat([]assay.Score{{Error: err.Error()}}, len(g.Rollouts)), nil
	}
	return reward.EachOnce(ctx, g, func(r *assay.Rollout) (string, assay.Score) {
		reply, finished := reward.Reply(r.Text)
		switch program := Extract(reply, t.language.name); {
		case !finished:
			return "", reward.Wrong(reward.Unfinished)
		case strings.TrimSpace(program) == "":
			return "", reward.Wrong("no answer: there is no program")
		default:
			return program, assay.Score{}
		}
	}, func(ctx context.Context, program string) (assay.Score, error) {
		return s.run(ctx, t, t.complete(program))
	})
}

func (s *scorer) run(ctx context.Context, t *task, program string) (assay.Score, error) {
	checks := t.checks(program, s.Timeout)
	job := &sandbox.Job{Files: map[string]string{t.language.File: program}, Preload: t.preload(program), Halt: s.Scoring == "all"}
	for _, c := range checks {
		job.Steps = append(job.Steps, c.step)
	}
	var evidence assay.Evidence // of the first failure
	done, passed, idle, total := 0, 0, 0, len(t.tests)+len(t.cases)
	for outcome, err := range s.box.Run(ctx, job) {
		if fault, ok := errors.AsType[*sandbox.Fault](err); ok {
			return assay.Score{Error: fault.Error()}, nil
		} else if slots.Late(ctx, err) {
			return reward.Late(), nil
		} else if err != nil {
			return assay.Score{}, err
		}
		c := checks[done]
		done++
		failure, err := c.judge(outcome)
		switch {
		case errors.Is(err, errIdle):
			passed, idle = passed+1, idle+1
		case err != nil:
			return assay.Score{Error: err.Error()}, nil
		case failure == nil && !c.step.Builds:
			passed++
		case evidence == nil:
			evidence = failure
		}
		if evidence != nil && job.Halt {
			break
		}
	}
	// One such test in a list proves little, and a program can bring it about.
	if idle == total {
		return assay.Score{Error: errIdle.Error()}, nil
	}
	if evidence == nil {
		evidence = assay.Evidence{"reason": "every test passes"}
	}
	s.record.note(t.language.name, passed > 0, evidence)
	evidence["passed"], evidence["total"], evidence["sandbox"] = passed, total, s.box.Backend()
	if s.Scoring == "share" {
		return reward.Value(float64(passed)/float64(total), evidence), nil
	}
	return reward.Verdict(passed == total, evidence), nil
}
