// Package steps is the reward visual_steps: a process reward that discounts
// the steps which rest on something that the image does not show (EVPV).
//
// Facts are extracted from a group's images once, by a call that sees no
// response. Each response's visual premises are held against them, which gives
// a reliability. A judge calls each step right or wrong, the reliability gates
// the steps that have a premise, and the gated values add up to the score.
//
// It departs from the paper in these ways. The default gate only lowers
// praise, since one that also softens blame pays a policy to hallucinate. A
// model writes the checklist of a response that declares no premise. The
// formula for a claim's support is ours, and so is the aggregation of values
// between −1 and 1. The extractor is prompted, not trained.
package steps

import (
	"context"
	_ "embed" // for the prompts
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// Settings are the reward's keys. Votes and panels apply to the verdicts on steps.
type Settings struct {
	judge.Panel
	Extractor   string  `key:"extractor" help:"The model that reads facts from the images. Without it, the first judge."`
	Checklist   string  `key:"checklist" default:"auto" enum:"auto,declared,model" help:"Who names each step's visual premise: the response, the judge, or with auto the judge if the response names none."`
	Reliability string  `key:"reliability" default:"match" enum:"match,audit" help:"Match typed claims with typed facts in code, or have the judge list contradictions with a description."`
	Tolerance   float64 `key:"tolerance" default:"0.15" min:"0" max:"1" help:"Under match, how far a number may be from the image's, as a share of that."`
	Gating      string  `key:"gating" default:"positive" enum:"positive,sigmoid,linear,none" help:"How reliability scales a step that has a premise."`
	Beta        float64 `key:"beta" default:"10" min:"0" max:"1000" help:"The steepness of the sigmoid."`
	Tau         float64 `key:"tau" default:"0.5" min:"0" max:"1" help:"The reliability at which the sigmoid is a half."`
	Aggregate   string  `key:"aggregate" default:"geometric" enum:"geometric,rate,weighted,streak,first_error" help:"How the steps' values become one score."`
	History     int     `key:"history" default:"12" min:"0" max:"1000" help:"How many earlier steps the judge sees with each step."`
	MaxSteps    int     `key:"max_steps" default:"64" min:"1" max:"1000" help:"The most steps in a response. Any more are judged as part of the last."`
}

type scorer struct {
	*Settings
	env    reward.Env
	jurors []judge.Juror
	// extractor reads the images, and clerk makes the calls that need none.
	extractor, clerk judge.Juror

	// Of the steps in responses to images, for the report.
	seen, declared atomic.Int64
}

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (assay.Scorer, error) {
	jurors, err := s.Jurors(env)
	if err != nil {
		return nil, err
	}
	sc := &scorer{Settings: s, env: env, jurors: jurors, extractor: jurors[0], clerk: jurors[0]}
	if s.Extractor != "" {
		if sc.extractor.Model, err = env.Model(s.Extractor); err != nil {
			return nil, err
		}
	}
	return sc, nil
}

//go:embed step.txt
var stepPrompt string

// A problem is what the responses of a group share.
type problem struct {
	*assay.Group
	// scene is nil without images.
	scene scene
	// prompt leads every call about a step.
	prompt judge.Prompt
}

// Score implements [assay.Scorer].
func (s *scorer) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	// The images are read once, and only if some response has steps.
	pose := sync.OnceValues(func() (*problem, error) { return s.pose(ctx, g) })
	read := func(r *assay.Rollout) (string, assay.Score) {
		if _, finished := reward.Reply(r.Text); !finished {
			return "", reward.Wrong(reward.Unfinished)
		} else if len(parse(r.Text, s.MaxSteps).steps) == 0 {
			return "", reward.Wrong("no steps")
		}
		return r.Text, assay.Score{}
	}
	return reward.EachOnce(ctx, g, read, func(ctx context.Context, text string) (score assay.Score, _ error) {
		p, err := pose()
		if err == nil {
			score, err = s.assess(ctx, p, parse(text, s.MaxSteps))
		}
		if err != nil {
			return judge.Missing(err)
		}
		return score, nil
	})
}

func (s *scorer) pose(ctx context.Context, g *assay.Group) (p *problem, err error) {
	p = &problem{Group: g, prompt: judge.NewPrompt(stepPrompt).Question(g)}
	if slices.ContainsFunc(g.Prompt, func(m assay.Message) bool { return len(m.Images) > 0 }) {
		if p.scene, err = s.look(ctx, g); err != nil {
			return nil, err
		}
		p.prompt = p.prompt.Data("image facts", strings.Join(p.scene.lines(), "\n"))
	}
	return p, nil
}

// assess judges each step and, as one call more, grounds the premises.
func (s *scorer) assess(ctx context.Context, p *problem, sol solution) (assay.Score, error) {
	var ground *grounding
	n := len(sol.steps)
	verdicts, err := judge.Every(ctx, n+1, func(ctx context.Context, t int) (v verdict, err error) {
		if t < n {
			return s.judgeStep(ctx, p, sol, t)
		}
		if p.scene != nil && s.Gating != "none" {
			ground, err = s.ground(ctx, p, sol)
		}
		return v, err
	})
	if err != nil {
		return assay.Score{}, err
	}
	return s.settle(p, sol, verdicts[:n], ground), nil
}

// A verdict is a step's base reward, from −1 to 1.
type verdict struct {
	base   float64
	reason string
}

var stepSchema = llm.Object(llm.Field("reason", llm.Text("one sentence")), llm.Field("verdict", llm.Enum("right", "wrong")))

func (s *scorer) judgeStep(ctx context.Context, p *problem, sol solution, t int) (verdict, error) {
	prompt := p.prompt
	if from := max(0, t-s.History); from < t {
		prompt = prompt.Data("earlier steps", numbered(texts(sol.steps[from:t]), from))
	}
	if prompt = prompt.Data("step", sol.steps[t].text); t == len(sol.steps)-1 && sol.answer != "" {
		prompt = prompt.Data("final answer", sol.answer)
	}
	type ballot struct{ Reason, Verdict string }
	ballots, failures, err := judge.Try(ctx, len(s.jurors), func(ctx context.Context, j int) (ballot, error) {
		return judge.Ask[ballot](ctx, s.jurors[j], prompt, stepSchema, nil)
	})
	if err != nil {
		return verdict{}, err
	}
	var votes []float64
	reasons := map[bool]string{}
	for j, b := range slices.Backward(ballots) {
		switch failure := failures[j]; {
		case failure != nil && failure.Error() == reward.Late().Error:
			return verdict{}, failure // The vote is still to be had.
		case failure != nil:
			err = failure
		case b.Verdict == "right":
			votes, reasons[true] = append(votes, 1), b.Reason
		default:
			votes, reasons[false] = append(votes, -1), b.Reason
		}
	}
	base, ok := s.Tally(votes, len(ballots))
	if !ok {
		return verdict{}, err
	}
	return verdict{base, reasons[Right(base)]}, nil
}

// Report implements [reward.Reporter].
func (s *scorer) Report() string {
	seen := s.seen.Load()
	if seen == 0 {
		return ""
	}
	return fmt.Sprintf("The responses declared a visual premise for %.0f%% of %s.", 100*float64(s.declared.Load())/float64(seen), prose.Count(int(seen), "step"))
}

// numbered lists items from the number after from. Their later lines are
// indented, so that one cannot pass for several.
func numbered(items []string, from int) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = fmt.Sprintf("%d. %s", from+i+1, strings.ReplaceAll(item, "\n", "\n   "))
	}
	return strings.Join(lines, "\n")
}
