package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/tasks/selfplay"
)

type selfplayCommand struct {
	Answers string `arg:"" reads:"-" help:"Answers that want questions, in the column answer; - is standard input."`
	rowsFlags
	Pool      string  `placeholder:"FILE" help:"Keep the accepted questions here, from one run to the next."`
	Step      int64   `default:"0" placeholder:"N" range:"0..1000000000000" help:"The first training step to play."`
	Steps     int64   `default:"1" placeholder:"N" range:"1..1000000" help:"How many steps to play."`
	Batch     int     `default:"256" placeholder:"N" range:"1..4096" help:"The answers in a step."`
	Solvers   int     `default:"5" placeholder:"N" range:"1..64" help:"The attempts at each question."`
	MaxSolved float64 `default:"1" placeholder:"SHARE" range:"0..1" help:"Prefer to reuse questions that were solved no more often than this."`
	searchFlags
	turnsFlag
	maxTokensFlag
	seedFlag
	modelFlag
	scoringFlags `set:"recipe=selfplay"`
}

func (*selfplayCommand) Help() string {
	return `The model searches to build a question for each answer. Rules and a reader reject the unsound ones, and the model then tries to solve the rest. No weights change: a trainer takes the groups. Each row is a group of one role.

Examples:

  assay tasks selfplay answers.jsonl --search corpus.jsonl -r recipe.yaml --model policy -o groups.jsonl
  assay tasks selfplay answers.jsonl --search index --step 7 --pool pool.jsonl -o step7.jsonl`
}

func (c *selfplayCommand) Run(ctx context.Context, w *workshop) error {
	game := &selfplay.Game{Agent: seek.Options{TopK: c.TopK, Turns: c.Turns, MaxTokens: c.MaxTokens}, Batch: c.Batch, Solvers: c.Solvers, Seed: c.Seed, MaxSolved: c.MaxSolved, Stage: w.stage}
	var proposers, solvers int
	e, err := w.engine(func(_ string, s reward.Settings) {
		switch s := s.(type) {
		case *selfplay.Proposer:
			game.Proposer, proposers = s, proposers+1
		case *selfplay.Solver:
			game.Solver, solvers = s, solvers+1
		}
	})
	if err != nil {
		return err
	}
	defer e.Close()
	if proposers != 1 || solvers != 1 {
		return usagef("%s needs one reward of type search_proposer and one of search_solver; see `assay recipes selfplay`", c.Recipe)
	}
	if game.Agent.Model, err = w.model("model", c.Model); err != nil {
		return err
	}
	var report selfplayReport
	if err := c.read(game, &report.Rejected); err != nil {
		return err
	}
	return c.play(ctx, w, game, &report)
}

func (c *selfplayCommand) checkFlags() error {
	inputs := filesOf(c.Search, c.Answers, c.Recipe)
	switch {
	case c.Search == "":
		return errNoSearch
	case c.Pool == standardStream || c.Pool != "" && (filepath.Clean(c.Pool) == filepath.Clean(c.Output) || sameFile(c.Pool, cmp.Or(c.Output, standardStream))):
		return usagef("--pool %s: want a file of its own", c.Pool)
	}
	return cmp.Or(c.checkRows(inputs...), checkJSONLines("--pool", c.Pool, inputs...))
}

// read gives the game its targets and its pool.
func (c *selfplayCommand) read(game *selfplay.Game, rejected *failures) (err error) {
	var unusable []string
	game.Targets, unusable, err = selfplay.ReadTargets(c.Answers)
	rejected.addRows(unusable)
	switch {
	case err != nil:
	case len(game.Targets) == 0:
		err = nothingIn(c.Answers, *rejected)
	case c.Pool != "":
		game.Pool, err = selfplay.ReadPool(c.Pool)
	}
	return err
}

func (c *selfplayCommand) play(ctx context.Context, w *workshop, game *selfplay.Game, report *selfplayReport) error {
	out, err := c.createRows(c.Quiet)
	if err != nil {
		return err
	}
	defer out.discard()
	pool, err := createOutput(cmp.Or(c.Pool, os.DevNull))
	if err != nil {
		return err
	}
	defer pool.discard()
	if game.Agent.Searcher, err = c.searcher(ctx, w); err != nil {
		return err
	}
	incomplete := len(report.Rejected) > 0
	if err := w.run(ctx, func() error {
		for step := c.Step; step < c.Step+c.Steps; step++ {
			groups, summary, err := game.Play(ctx, step)
			if err != nil {
				return err
			}
			report.Steps, incomplete = append(report.Steps, summary), incomplete || len(summary.Missing) > 0
			if err := writeJSONLines(out, groups); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return err
	}
	if err := writeJSONLines(pool, game.Pool); err != nil {
		return err
	}
	if err := out.commit(); err != nil {
		return err
	}
	if err := pool.commit(); err != nil {
		return err
	}
	return out.conclude(report, incomplete)
}

// A selfplayReport is what `assay tasks selfplay --json` prints.
type selfplayReport struct {
	Steps    []selfplay.Summary `json:"steps"`
	Rejected failures           `json:"rejected,omitempty"`
}

func (r *selfplayReport) String() string {
	figure := func(x *float64, format func(float64) string) string {
		if x == nil {
			return "-"
		}
		return format(*x)
	}
	decimal := func(x float64) string { return fmt.Sprintf("%.2f", x) }
	steps := [][]string{{"step", "proposals", "accepted", "refilled", "dropped", "unsolved", "proposer", "solver"}}
	rejected, missing := map[string]int{}, map[string]int{}
	for _, s := range r.Steps {
		steps = append(steps, []string{
			fmt.Sprint(s.Step), prose.Number(s.Proposals), prose.Number(s.Accepted), prose.Number(s.Refilled), prose.Number(s.Dropped),
			figure(s.Unsolved, percentage), figure(s.ProposerReward, decimal), figure(s.SolverReward, decimal),
		})
		for why, n := range s.Rejected {
			rejected[string(why)] += n
		}
		for _, f := range s.Missing {
			missing[f.Cause] += f.Count
		}
	}
	var notes []string
	note := func(title string, counts map[string]int) {
		var parts []string
		for _, why := range slices.Sorted(maps.Keys(counts)) {
			parts = append(parts, fmt.Sprintf("%s (%s)", why, prose.Number(counts[why])))
		}
		if parts != nil {
			notes = append(notes, title+": "+strings.Join(parts, ", "))
		}
	}
	note("proposals rejected", rejected)
	note("scores missing, which running again retries", missing)
	return joinParagraphs(aligned(steps), listFailures("Rejected rows", r.Rejected), listNotes(notes))
}
