package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/coach"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/slots"
)

type agentRunCommand struct {
	agentFlags
	samplingFlags
	Once      bool   `help:"Search once, for the question itself, and answer from those passages."`
	Rubrics   string `default:"off" placeholder:"MODE" oneof:"off,inject,verify" help:"Step rubrics: inject shows one before each action, and verify also checks the action and allows one retry."`
	Generator string `placeholder:"MODEL" help:"The model that writes step rubrics. Without it, --model."`
	Verifier  string `placeholder:"MODEL" help:"The model that checks actions. Without it, the generator."`
}

func (*agentRunCommand) Help() string {
	return `A model searches, reads and answers, citing only passages that it was shown. Without --search it answers from each row's documents column, or from memory. The output is groups for assay score.

Examples:

  assay agent run questions.jsonl --search corpus.jsonl -r recipe.yaml -o answers.jsonl
  assay agent run questions.jsonl --search index --rubrics verify --samples 4 -o answers.jsonl
  assay score answers.jsonl -r search-answer`
}

func (c *agentRunCommand) checkFlags() error {
	switch {
	case c.Search == "" && (c.Once || c.Rubrics != "off"):
		return usagef("--once and --rubrics need --search")
	case c.Once && c.Rubrics != "off":
		return usagef("--once leaves no steps to write rubrics for; leave out one of --once and --rubrics")
	case c.Generator != "" && c.Rubrics == "off":
		return usagef("--generator needs --rubrics inject or --rubrics verify")
	case c.Verifier != "" && c.Rubrics != "verify":
		return usagef("--verifier needs --rubrics verify")
	}
	return c.agentFlags.checkFlags()
}

func (c *agentRunCommand) Run(ctx context.Context, w *workshop) error {
	guide, err := c.coach(w)
	if err != nil {
		return err
	}
	report := answerReport{Steps: map[coach.Verdict]int{}, searching: c.Search != ""}
	var answered []*assay.Group
	return c.work(ctx, w, "Answering", &report, func(ctx context.Context, o seek.Options, g *assay.Group) (func(), error) {
		attempts, err := slots.All(ctx, c.Samples, func(ctx context.Context, sample int) (attempt, error) { return c.attempt(ctx, guide, o, g, sample) })
		return func() { answered = append(answered, report.add(g, attempts)) }, err
	}, func(bool) (ready []*assay.Group, _ error) {
		ready, answered = answered, nil
		return ready, nil
	})
}

func (c *agentRunCommand) coach(w *workshop) (*coach.Coach, error) {
	if c.Rubrics == "off" {
		return nil, nil
	}
	generator, err := c.jurors(w, "generator", 1, cmp.Or(c.Generator, c.Model))
	if err != nil {
		return nil, err
	}
	guide := &coach.Coach{Generator: generator[0]}
	if c.Rubrics == "verify" {
		verifier, err := c.jurors(w, "verifier", 1, cmp.Or(c.Verifier, c.Generator, c.Model))
		if err != nil {
			return nil, err
		}
		guide.Verifier = &verifier[0]
	}
	return guide, nil
}

// An attempt is one rollout for a question.
type attempt struct {
	*seek.Record
	steps   []coach.Step
	failure string
}

func (c *agentRunCommand) attempt(ctx context.Context, guide *coach.Coach, o seek.Options, g *assay.Group, sample int) (a attempt, err error) {
	o.Once = c.Once
	o.Temperature, o.Sample = c.sampling(sample)
	if o.Searcher == nil {
		column, _ := g.Field("documents")
		for i, text := range reward.Documents(column) {
			o.Given = append(o.Given, search.Hit{Passage: search.Passage{ID: strconv.Itoa(i + 1), Text: text}})
		}
	}
	if guide == nil {
		a.Record, err = seek.Run(ctx, o, reward.Query(g))
	} else {
		a.Record, a.steps, err = guide.Run(ctx, o, reward.Query(g))
	}
	if err != nil {
		var missing assay.Score
		missing, err = judge.Missing(err)
		a.failure = missing.Error
	}
	return a, err
}

func (a attempt) rollout() assay.Rollout {
	if a.failure != "" {
		return reward.Failed(a.failure)
	}
	r := a.Rollout()
	citations := make([]string, len(a.Cited))
	for i, p := range a.Cited {
		citations[i] = p.ID
	}
	if r.Fields["citations"], r.Fields["ending"] = citations, a.Ending; a.steps != nil {
		r.Fields["steps"] = a.steps
	}
	return r
}

// An answerReport is what `assay agent run --json` prints.
type answerReport struct {
	agentReport
	Rollouts int                   `json:"rollouts"`
	Answered int                   `json:"answered"`
	Cited    int                   `json:"cited"`
	Searches int                   `json:"searches"`
	Steps    map[coach.Verdict]int `json:"steps,omitempty"`

	forced    int
	searching bool
}

// add counts a question's attempts, and returns its group.
func (r *answerReport) add(question *assay.Group, attempts []attempt) *assay.Group {
	g := *question
	g.Rollouts = nil
	for _, a := range attempts {
		if g.Rollouts = append(g.Rollouts, a.rollout()); a.Prompt != nil {
			g.Prompt = a.Prompt
		}
		r.Rollouts++
		r.Searches += len(a.Searches)
		r.fail(g.ID, a.failure)
		if a.Answer != "" {
			r.Answered++
		}
		if len(a.Cited) > 0 {
			r.Cited++
		}
		if a.Ending == agent.Forced {
			r.forced++
		}
		for _, step := range a.steps {
			r.Steps[step.Verdict]++
			r.fail(g.ID, step.Error)
		}
	}
	return &g
}

func (r *answerReport) String() string {
	rows := [][]string{
		{"questions", prose.Number(r.Questions)},
		{"rollouts", prose.Number(r.Rollouts)},
		{"answered", prose.Number(r.Answered)},
		{"with citations", prose.Number(r.Cited)},
		{"searches", prose.Number(r.Searches)},
	}
	for _, verdict := range []coach.Verdict{coach.Passed, coach.Retried, coach.Advised, coach.NoRubric, coach.NoAction, coach.Unchecked} {
		if n := r.Steps[verdict]; n > 0 {
			rows = append(rows, []string{"steps: " + string(verdict), prose.Number(n)})
		}
	}
	var notes []string
	if r.forced > 0 {
		notes = append(notes, fmt.Sprintf("%s came only when --turns was spent", prose.Count(r.forced, "answer")))
	}
	if !r.searching {
		notes = append(notes, "there was no --search, so the model had only each row's documents, if any")
	}
	return joinParagraphs(aligned(rows), r.losses(), listNotes(notes))
}
