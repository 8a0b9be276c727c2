// Package coach gives a searching agent a rubric for each step, after Co-ReAct.
//
// A [Coach] writes a rubric, shows it for one turn, checks the action against it
// and allows one retry. A [Scout] collects the branching points that a generator
// of rubrics is trained on, and [Settings] is that generator's reward:
//
//	0.75 (ρ+1)/2 + 0.15 atomic + 0.10 format
//
// where ρ is the rank correlation of the rubric's order of the actions with a panel's.
//
// Unlike the authors' code, judges grade one criterion at a time and see the
// history, code adds up, and a failed call is never a pass or a score. An action's
// score is a share of the positive weights, so inflated weights pass nothing.
// The actions are search and finish; there is no page to open.
package coach

import (
	"context"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
)

// A Coach guides each action after the first search.
type Coach struct {
	Generator judge.Juror
	// Verifier, if nil, leaves the rubric as advice.
	Verifier *judge.Juror
}

// passMark is the least score with which an action runs.
const passMark = 0.6

// A Step is the log of one coached turn.
type Step struct {
	// Turn counts from 0, which is never coached.
	Turn   int    `json:"turn"`
	Rubric Rubric `json:"rubric,omitempty"`
	// Action is the first draft's, and Retry what ran in its place.
	Action  string   `json:"action,omitempty"`
	Met     []bool   `json:"met,omitempty"`
	Score   *float64 `json:"score,omitempty"`
	Verdict Verdict  `json:"verdict"`
	Retry   string   `json:"retry,omitempty"`
	// Error is the failure that left a step [Unchecked].
	Error string `json:"error,omitempty"`
}

// A Verdict says what came of a step.
type Verdict string

// The verdicts.
const (
	Passed    Verdict = "passed"
	Retried   Verdict = "retried"
	Advised   Verdict = "advised"   // there is no verifier
	NoRubric  Verdict = "no rubric" // the generator wrote none that can be used
	NoAction  Verdict = "no action" // the agent neither searched nor answered
	Unchecked Verdict = "unchecked" // a call to the generator or the verifier failed
)

// Run is [seek.Run] with coaching. Turns must be set.
func (c *Coach) Run(ctx context.Context, o seek.Options, question string) (record *seek.Record, log []Step, err error) {
	o.Choose = func(ctx context.Context, t *agent.Turn, r *seek.Record) (*llm.Reply, error) {
		if len(r.Searches) == 0 {
			return t.Draft(ctx, agent.Draft{})
		}
		step := Step{Turn: t.Number}
		reply, err := c.guide(ctx, t, newState(question, r.Searches), o.Turns, &step)
		if err == nil {
			log = append(log, step)
		}
		return reply, err
	}
	record, err = seek.Run(ctx, o, question)
	return record, log, err
}

func (c *Coach) guide(ctx context.Context, t *agent.Turn, s State, limit int, step *Step) (*llm.Reply, error) {
	text, err := generate(ctx, c.Generator.Model, s.request(c.Generator, t.Number, limit))
	rubric := parseRubric(text)
	if err != nil || !rubric.usable() {
		step.Verdict = NoRubric
		if err := step.skip(err); err != nil {
			return nil, err
		}
		return t.Draft(ctx, agent.Draft{})
	}
	step.Rubric = rubric
	note := "A rubric for your next action, with a weight for each criterion. Meet those with positive weights, and avoid any with negative ones.\n" + judge.Fence("rubric", rubric.String())
	draft, err := t.Draft(ctx, agent.Draft{Note: note})
	if err != nil {
		return nil, err
	}
	switch draft, step.Action = clean(draft); {
	case step.Action == "":
		step.Verdict = NoAction
		return draft, nil
	case c.Verifier == nil:
		step.Verdict = Advised
		return draft, nil
	}
	met, reasons, err := check(ctx, *c.Verifier, s, rubric, step.Action)
	if err != nil {
		return draft, step.skip(err)
	}
	if step.Met, step.Score, step.Verdict = met, new(rubric.Score(met)), Passed; *step.Score >= passMark {
		return draft, nil
	}
	note += "\n\nYour first choice fell short of the rubric, and was not run. Choose again.\n" +
		judge.Fence("first choice", step.Action) + "\n" + judge.Fence("feedback", feedback(rubric, met, reasons))
	if draft, err = t.Draft(ctx, agent.Draft{Note: note}); err != nil {
		return nil, err
	}
	step.Verdict = Retried
	draft, step.Retry = clean(draft)
	return draft, nil
}

// skip notes a failed call, and returns any error that must end the run.
func (step *Step) skip(err error) error {
	if err == nil {
		return nil
	}
	missing, err := judge.Missing(err)
	step.Verdict, step.Error = Unchecked, missing.Error
	return err
}

func generate(ctx context.Context, m *llm.Model, request llm.Request) (string, error) {
	return llm.Ask(ctx, m, request, func(reply *llm.Reply) (string, error) { return reply.Text, nil })
}

func feedback(r Rubric, met []bool, reasons []string) string {
	var lines []string
	for i, c := range r {
		if c.Weight > 0 && !met[i] {
			lines = append(lines, fmt.Sprintf("Criterion %d is not met: %s", i+1, reward.Excerpt(reasons[i])))
		} else if c.Weight < 0 && met[i] {
			lines = append(lines, fmt.Sprintf("Criterion %d is a penalty, and applies: %s", i+1, reward.Excerpt(reasons[i])))
		}
	}
	return strings.Join(lines, "\n")
}
