package selfplay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/search/service"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/slots"
	"github.com/assay/assay/internal/tasks/reading"
)

// Proposer pays for a sound question that solvers find hard.
type Proposer struct {
	Model    string  `key:"model" help:"The name under models of the reader, which is also the judge. Without it, the only model."`
	Exact    bool    `key:"exact" help:"Ask no judge about solutions: an answer must equal the reference or an alias, once normalised."`
	Payoff   string  `key:"payoff" default:"hard" enum:"hard,balanced,valid" help:"What an accepted question earns when a share p of its solutions are right: 1 − p, 4p(1 − p), or 1."`
	Rejected float64 `key:"rejected" default:"0" min:"-100" max:"0" help:"What a rejected proposal earns."`
	Check    bool    `key:"check" default:"true" help:"Run the reading check. Without it a wrong or vague question earns the most."`
	Noise    int     `key:"noise" default:"4" min:"0" max:"64" help:"How many other bundles of search results the reader is given, from the column noise."`

	MinWords    int  `key:"min_words" default:"10" min:"1" max:"1000" help:"The fewest words in a question. In a script without spaces, each character counts as one."`
	MinQueries  int  `key:"min_queries" default:"2" min:"1" max:"100" help:"The fewest queries that the environment must have answered."`
	BlindSearch bool `key:"blind_search" help:"Reject a proposal if one of its queries contains the answer."`

	Search  string `key:"search" help:"The URL of a /retrieve service. With it, a question that comes without solutions is put to the solver."`
	Solver  string `key:"solver" help:"The name under models of that solver, usually the policy. Without it, the only model."`
	Solvers int    `key:"solvers" default:"5" min:"1" max:"64" help:"How many attempts that solver makes."`

	env           reward.Env
	reader, judge judge.Juror
	agent         seek.Options // the solver, if Search is set
	// What has been scored, for Report.
	measured, unsolved, noiseless atomic.Int64
}

// The columns that the reward reads, of the response or else of its row.
const (
	// noiseField lists bundles of search results that belong to other questions.
	noiseField = "noise"
	// solutionsField lists the solvers' attempts at the question: each a text, a reward, or null.
	solutionsField = "solutions"
)

const maxSolutions = 1024

// New implements [reward.Settings].
func (s *Proposer) New(env reward.Env) (assay.Scorer, error) {
	s.env = env
	if err := s.connect(); err != nil {
		return nil, err
	}
	if !s.Check && (s.Exact || s.Payoff == "valid") {
		return s, nil
	}
	model, err := env.Model(s.Model)
	if s.reader = judge.Sole(model); !s.Exact {
		s.judge = s.reader
	}
	return s, err
}

// connect readies the solver, if the recipe gives it somewhere to search.
func (s *Proposer) connect() (err error) {
	if s.Search == "" {
		if s.Solver != "" {
			return settings.Errorf("solver", "a solver needs somewhere to search; set search to the URL of `assay search serve`")
		}
		return nil
	}
	if s.agent.Searcher, err = service.ForReward(s.env, s.Search); err != nil {
		return err
	}
	s.agent.Temperature = solving
	s.agent.Model, err = s.env.Model(s.Solver)
	return err
}

// Floor implements [reward.Floor].
func (s *Proposer) Floor() float64 { return s.Rejected }

// Score implements [assay.Scorer].
func (s *Proposer) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	return scoreEach(ctx, g, func(ctx context.Context, r *assay.Rollout, answers []string) (assay.Score, error) {
		v, err := s.vet(ctx, g, r, answers)
		switch given := column(g, r, solutionsField); {
		case err != nil:
			return assay.Score{}, err
		case v.rejection != "" || s.Payoff == "valid":
			return s.pay(v, nil), nil
		case given == nil && s.Search != "":
			return s.payBySolving(ctx, g, v, answers)
		default:
			solutions, err := s.gradeSolutions(ctx, given, v.question, answers)
			if err != nil {
				return assay.Score{}, err
			}
			return s.pay(v, solutions), nil
		}
	})
}

// payBySolving puts a question to the solver, and returns its attempts with the score.
func (s *Proposer) payBySolving(ctx context.Context, g *assay.Group, v vetting, answers []string) (assay.Score, error) {
	attempts := new(assay.Group)
	if err := sample(ctx, attempts, s.agent, judge.Defuse(v.question), s.Solvers, s.env.Rand(g, "solvers")); err != nil {
		return assay.Score{}, err
	}
	attempts.Reference = answers
	solutions, err := (&Solver{judge: s.judge}).Score(ctx, attempts)
	if err != nil {
		return assay.Score{}, err
	}
	score := s.pay(v, solutions)
	for i, solution := range solutions {
		if messages := attempts.Rollouts[i].Messages; solution.Value != nil {
			// A trajectory ends with the turn that is trained, and an unanswered one may not.
			for len(messages) > 0 && messages[len(messages)-1].Role != "assistant" {
				messages = messages[:len(messages)-1]
			}
			score.Trajectories = append(score.Trajectories, assay.Trajectory{Role: roleSolver, Messages: slices.Concat(attempts.Prompt, messages), Reward: *solution.Value})
		}
	}
	return score, nil
}

// A vetting is what the rules and the reader made of a proposal.
type vetting struct {
	question  string
	rejection Rejection
	evidence  assay.Evidence
}

func (s *Proposer) vet(ctx context.Context, g *assay.Group, r *assay.Rollout, answers []string) (vetting, error) {
	proposal := seek.Read(r)
	v := vetting{proposal.Question, s.reject(proposal, answers), assay.Evidence{"extracted": prose.Shorten(proposal.Question, 4*maxQuestion)}}
	if proposal.Claimed > 0 && !proposal.Observed() {
		v.evidence["note"] = "<information> in the rollout's own text is no evidence; send tool turns, or the column " + seek.Field
	}
	if v.rejection != "" || !s.Check {
		return v, nil
	}
	noise, ok := texts(column(g, r, noiseField))
	if !ok {
		return v, &llm.Failure{Cause: "bad noise", Detail: "the column noise must be a list of texts"}
	}
	// Keyed by the question, so that a rollout's place in its group does not matter.
	bundles := reading.Mix(s.env.Rand(g, "bundles for "+v.question), proposal.Evidence(), noise, s.Noise)
	if s.Noise > 0 && len(bundles) == 1 {
		s.noiseless.Add(1)
	}
	read, err := reading.Check(ctx, s.reader, v.question, answers, bundles)
	if v.evidence["reader"] = (assay.Evidence{"answer": reward.Excerpt(read.Answer), "reason": read.Reason, "noise": len(bundles) - 1}); !read.Right {
		v.rejection = Unreadable
	}
	return v, err
}

// gradeSolutions scores each entry of the column solutions as [Solver] would.
func (s *Proposer) gradeSolutions(ctx context.Context, column any, question string, answers []string) ([]assay.Score, error) {
	solutions, _ := column.([]any)
	if len(solutions) == 0 || len(solutions) > maxSolutions {
		return nil, &llm.Failure{Cause: "no solutions", Detail: fmt.Sprintf(
			"list 1 to %d of the solvers' texts or rewards in the column solutions, or set search, or payoff: valid", maxSolutions)}
	}
	return slots.All(ctx, len(solutions), func(ctx context.Context, i int) (assay.Score, error) {
		if text, ok := solutions[i].(string); ok {
			score, err := grade(ctx, s.judge, question, answers, &assay.Rollout{Text: text})
			if err != nil {
				return judge.Missing(err)
			}
			return score, nil
		}
		if x, ok := assay.Number(solutions[i]); ok && !math.IsNaN(x) {
			return reward.Value(x, nil), nil
		}
		return assay.Missing("no solutions", "too many entries of the column solutions are neither text nor a number"), nil
	})
}

// pay returns a proposal's score, given those of its solvers.
func (s *Proposer) pay(v vetting, solutions []assay.Score) assay.Score {
	if v.evidence["accepted"] = v.rejection == ""; v.rejection != "" {
		v.evidence["reason"] = string(v.rejection)
		return reward.Value(s.Rejected, v.evidence)
	}
	if s.Payoff == "valid" {
		v.evidence["reason"] = "accepted"
		return reward.Value(1, v.evidence)
	}
	p, err := solved(solutions)
	if err != nil {
		return assay.Score{Error: err.Error(), Evidence: v.evidence}
	}
	if s.measured.Add(1); p == 0 {
		s.unsolved.Add(1)
	}
	v.evidence["solved"], v.evidence["reason"] = p, fmt.Sprintf("accepted, and %.0f%% of solutions are right", 100*p)
	if s.Payoff == "balanced" {
		return reward.Value(4*p*(1-p), v.evidence)
	}
	return reward.Value(1-p, v.evidence)
}

// solved returns the share of rewards above 0. A missing one is left out, or an
// outage would make a question look hard; at least half must have come in. None
// may be late, since the attempts that beat a deadline are the short ones.
func solved(solutions []assay.Score) (float64, error) {
	var right, known float64
	var lost string
	for _, s := range solutions {
		if s.Error == reward.Late().Error {
			return 0, errors.New(s.Error)
		} else if s.Value == nil {
			lost = s.Error
		} else if known++; *s.Value > 0 {
			right++
		}
	}
	if 2*int(known) < len(solutions) {
		return 0, errors.New(lost)
	}
	return right / known, nil
}

// Report implements [reward.Reporter].
func (s *Proposer) Report() string {
	var notes []string
	if n := s.measured.Load(); n > 0 {
		notes = append(notes, fmt.Sprintf("%d of %s had no right solution, and so nothing to teach a solver", s.unsolved.Load(), prose.Count(int(n), "accepted question")))
	}
	if n := s.noiseless.Load(); n > 0 {
		notes = append(notes, prose.Count(int(n), "question")+" had no column noise to be read among, so a vague one could pass")
	}
	return strings.Join(notes, "; ")
}

func column(g *assay.Group, r *assay.Rollout, name string) any {
	v, ok := r.Field(name)
	if !ok {
		v, _ = g.Field(name)
	}
	if list, ok := v.([]any); ok {
		return list
	} else if reward.Absent(v) {
		return nil
	}
	return reward.Structured(v)
}

// texts reads a list of texts, one text, or nothing.
func texts(v any) (all []string, ok bool) {
	list, isList := v.([]any)
	if !isList && v != nil {
		list = []any{v}
	}
	for _, item := range list {
		text, ok := item.(string)
		if !ok {
			return nil, false
		}
		all = append(all, text)
	}
	return all, true
}
