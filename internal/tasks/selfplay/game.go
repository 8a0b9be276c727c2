package selfplay

import (
	"context"
	_ "embed" // for the prompt
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/slots"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/tasks/reading"
)

//go:embed proposer.txt
var proposerPrompt string

// The temperatures of the two roles.
const (
	proposing = 0.8
	solving   = 1
)

// A Game plays training steps. It updates no weights: a trainer does, from the groups.
type Game struct {
	// Agent is the policy with its search and its limits, for both roles.
	Agent seek.Options
	// Proposer and Solver must have been built by their New.
	Proposer *Proposer
	Solver   *Solver
	Targets  []Target
	// Batch is the targets in a step, and Solvers the attempts at each question.
	Batch, Solvers int
	Seed           int
	// Pool refills the slots of rejected proposals, with questions solved no more often than MaxSolved.
	Pool      Pool
	MaxSolved float64
	// Stage is told as each stage begins, and returns what to call after each of its parts.
	Stage func(title string, parts int) (done func())
}

// A Summary counts what came of one step.
type Summary struct {
	Step      int64             `json:"step"`
	Proposals int               `json:"proposals"`
	Accepted  int               `json:"accepted"`
	Rejected  map[Rejection]int `json:"rejected"`
	// Refilled and Dropped count the other slots, by whether the pool had a question for them.
	Refilled int `json:"refilled"`
	Dropped  int `json:"dropped"`
	// Unsolved is the share of solver groups in which none was right. Like the
	// mean rewards, it is nil if there were none.
	Unsolved       *float64 `json:"unsolved"`
	ProposerReward *float64 `json:"proposer_reward"`
	SolverReward   *float64 `json:"solver_reward"`
	// Missing counts the scores without a value, by cause.
	Missing []assay.Failure `json:"missing,omitempty"`
}

// A proposal is a slot of the batch.
type proposal struct {
	target Target
	group  *assay.Group
	bundle string
	vetting
	lost string // why it could not be made or vetted
}

// An attempt is the solvers' group for one question.
type attempt struct {
	group  *assay.Group
	scores []assay.Score
}

// Play plays one step. It returns the proposers' groups and then the solvers',
// with each rollout's reward in its Rewards, and adds to the pool.
func (g *Game) Play(ctx context.Context, step int64) ([]*assay.Group, Summary, error) {
	ctx = llm.WithScope(ctx, llm.Scope{Step: &step})
	t := turn{g, step, Summary{Step: step, Rejected: map[Rejection]int{}}}
	proposals, err := t.propose(ctx)
	if err != nil {
		return nil, Summary{}, err
	}
	if err := t.vet(ctx, proposals); err != nil {
		return nil, Summary{}, err
	}
	// Proposers who ask the same thing share a group of solvers.
	var fresh Pool
	slot := map[string]int{}
	for _, p := range proposals {
		q := p.asked(step)
		if _, again := slot[q.key()]; p.accepted() && !again {
			slot[q.key()], fresh = len(fresh), append(fresh, q)
		}
	}
	empty := len(proposals) - len(fresh)
	refills := g.Pool.draw(t.rand("", "refills"), step, empty, g.MaxSolved, fresh)
	t.Refilled, t.Dropped = len(refills), empty-len(refills)
	attempts, err := t.solve(ctx, slices.Concat(fresh, refills))
	if err != nil {
		return nil, Summary{}, err
	}
	groups := t.payProposers(proposals, func(p *proposal) attempt { return attempts[slot[p.asked(step).key()]] })
	groups = append(groups, t.paySolvers(attempts)...)

	var measured Pool
	for i, q := range fresh {
		if q.Solved, err = solved(attempts[i].scores); err == nil {
			measured = append(measured, q)
		}
	}
	g.Pool.put(step, measured)
	return groups, t.Summary, nil
}

func (p *proposal) accepted() bool { return p.lost == "" && p.rejection == "" }

func (p *proposal) asked(step int64) Question {
	return Question{Step: step, Text: p.question, Answers: p.target.Answers}
}

// A turn is one step of a game.
type turn struct {
	*Game
	step int64
	Summary
}

// batch returns the step's targets. Steps go through all the targets, in a new order on each pass.
func (t *turn) batch() (targets []Target) {
	steps := int64((len(t.Targets) + t.Batch - 1) / t.Batch)
	order := reward.Rand(t.Seed, new(t.step/steps), "", "order").Perm(len(t.Targets))
	order = order[int(t.step%steps)*t.Batch:]
	for _, i := range slices.Sorted(slices.Values(order[:min(t.Batch, len(order))])) {
		targets = append(targets, t.Targets[i])
	}
	return targets
}

func (t *turn) propose(ctx context.Context) ([]*proposal, error) {
	targets := t.batch()
	done := t.stage("proposing", len(targets))
	agent := t.Agent
	agent.Instructions, agent.Final, agent.Temperature = proposerPrompt, seek.QuestionTool, proposing
	return slots.All(ctx, len(targets), func(ctx context.Context, i int) (*proposal, error) {
		defer done()
		p := &proposal{target: targets[i], group: t.group(roleProposer, targets[i].ID, targets[i].Answers)}
		if err := sample(ctx, p.group, agent, targets[i].task(), 1, t.rand(p.group.ID, "samples")); err != nil {
			return nil, err
		}
		p.lost = reward.FailureOf(&p.group.Rollouts[0])
		p.bundle = seek.Read(&p.group.Rollouts[0]).Evidence()
		return p, nil
	})
}

// vet writes each proposal's noise into its row, so that scoring the row later reads the same documents.
func (t *turn) vet(ctx context.Context, proposals []*proposal) error {
	bundles := make([]string, len(proposals))
	for i, p := range proposals {
		bundles[i] = p.bundle
	}
	done := t.stage("checking", len(proposals))
	_, err := slots.All(ctx, len(proposals), func(ctx context.Context, i int) (none struct{}, err error) {
		defer done()
		p := proposals[i]
		if p.lost != "" {
			return none, nil
		}
		mixed := reading.Mix(t.rand(p.group.ID, "noise"), p.bundle, bundles, t.Proposer.Noise)
		p.group.Fields[noiseField] = slices.DeleteFunc(mixed, func(bundle string) bool { return bundle == p.bundle })
		if p.vetting, err = t.Proposer.vet(ctx, p.group, &p.group.Rollouts[0], p.target.Answers); err != nil {
			var missing assay.Score
			missing, err = judge.Missing(err)
			p.lost = missing.Error
		}
		return none, err
	})
	return err
}

func (t *turn) solve(ctx context.Context, questions Pool) ([]attempt, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	done := t.stage("solving", len(questions))
	agent := t.Agent
	agent.Temperature = solving
	return slots.All(ctx, len(questions), func(ctx context.Context, i int) (a attempt, err error) {
		defer done()
		a.group = t.group(roleSolver, fmt.Sprint(i+1), questions[i].Answers)
		a.group.Fields["proposed"] = questions[i].Step
		if err = sample(ctx, a.group, agent, judge.Defuse(questions[i].Text), t.Solvers, t.rand(a.group.ID, "samples")); err == nil {
			a.scores, err = t.Solver.Score(ctx, a.group)
		}
		return a, err
	})
}

func (t *turn) group(role, name string, answers []string) *assay.Group {
	return &assay.Group{ID: fmt.Sprintf("%s-%d-%s", role, t.step, name), Step: &t.step, Reference: answers, Fields: map[string]any{"role": role}}
}

func (t *turn) payProposers(proposals []*proposal, attemptAt func(*proposal) attempt) (groups []*assay.Group) {
	var rewards []float64
	for _, p := range proposals {
		r, score := &p.group.Rollouts[0], assay.Score{Error: p.lost}
		switch {
		case p.accepted():
			t.Accepted++
			a := attemptAt(p)
			solutions := make([]any, len(a.scores))
			for i, s := range a.scores {
				if s.Value != nil {
					solutions[i] = *s.Value
				} else if !a.group.Rollouts[i].NoText {
					solutions[i] = a.group.Rollouts[i].Text // for a later judge to grade
				}
			}
			r.Fields[solutionsField], score = solutions, t.Proposer.pay(p.vetting, a.scores)
		case p.lost == "":
			t.Rejected[p.rejection]++
			score = t.Proposer.pay(p.vetting, nil)
		}
		rewards = t.credit(rewards, r, t.Proposer.env.Name, score)
		groups = append(groups, p.group)
	}
	t.Proposals, t.ProposerReward = len(proposals), mean(rewards)
	return groups
}

func (t *turn) paySolvers(attempts []attempt) (groups []*assay.Group) {
	var rewards, unsolved []float64
	for _, a := range attempts {
		for i, score := range a.scores {
			rewards = t.credit(rewards, &a.group.Rollouts[i], t.Solver.name, score)
		}
		if p, err := solved(a.scores); err == nil {
			unsolved = append(unsolved, stats.Indicator(p == 0))
		}
		groups = append(groups, a.group)
	}
	t.SolverReward, t.Unsolved = mean(rewards), mean(unsolved)
	return groups
}

// credit gives a rollout its reward and appends that to rewards, or counts it as missing.
func (t *turn) credit(rewards []float64, r *assay.Rollout, name string, score assay.Score) []float64 {
	if score.Value == nil {
		t.Missing = stats.CountError(t.Missing, name, score.Error)
		return rewards
	}
	r.Rewards = map[string]float64{name: *score.Value}
	return append(rewards, *score.Value)
}

func (t *turn) stage(doing string, parts int) func() {
	return t.Stage(fmt.Sprintf("Step %d: %s", t.step, doing), parts)
}

func (t *turn) rand(id, purpose string) *rand.Rand {
	return reward.Rand(t.Seed, &t.step, id, purpose)
}

func mean(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	return new(stats.Mean(values))
}
