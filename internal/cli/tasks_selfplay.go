package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	Answers   string  `arg:"" help:"A file of answers that want questions, with the column answer."`
	Output    string  `short:"o" required:"" placeholder:"FILE" help:"Write both roles' groups here, as assay score takes them; - is standard output."`
	Pool      string  `placeholder:"FILE" help:"Keep the accepted questions here, from one run to the next."`
	Step      int64   `default:"0" placeholder:"N" help:"The first training step to play (default: ${default})."`
	Steps     int64   `default:"1" placeholder:"N" help:"How many steps to play (default: ${default})."`
	Batch     int     `default:"256" placeholder:"N" help:"The answers in a step (default: ${default})."`
	Solvers   int     `default:"5" placeholder:"N" help:"The attempts at each question (default: ${default})."`
	Turns     int     `default:"10" placeholder:"N" help:"The model calls in a rollout before it must finish (default: ${default})."`
	MaxSolved float64 `default:"1" placeholder:"SHARE" help:"Prefer to reuse questions that were solved no more often than this (default: ${default})."`
	Seed      int     `default:"0" placeholder:"N" help:"Decides the batches, the samples and the draws (default: ${default})."`
	JSON      bool    `help:"Print the summary as JSON."`
	searchFlags
	workshopFlags
}

func (*selfplayCommand) Help() string {
	return `The model searches to build a question for each answer. Rules and a reader reject the unsound ones, and the model then tries to solve the rest. No weights change: a trainer takes the groups. The recipe is selfplay unless you name another, and exit codes are those of assay score.

Examples:

  assay tasks selfplay answers.jsonl --search corpus.jsonl -r recipe.yaml --model policy -o groups.jsonl
  assay tasks selfplay answers.jsonl --search index --step 7 --pool pool.jsonl -o step7.jsonl`
}

func (c *selfplayCommand) Run(ctx context.Context) error {
	c.Recipe = cmp.Or(c.Recipe, "selfplay")
	if err := c.checkFlags(); err != nil {
		return err
	}
	w, err := c.workshopFlags.open()
	defer w.close()
	if err != nil {
		return err
	}
	game := &selfplay.Game{Agent: seek.Options{TopK: c.TopK, Turns: c.Turns}, Batch: c.Batch, Solvers: c.Solvers, Seed: c.Seed, MaxSolved: c.MaxSolved, Stage: w.stage}
	var proposers, solvers int
	e, err := w.engine(func(_ string, s reward.Settings) error {
		switch s := s.(type) {
		case *selfplay.Proposer:
			game.Proposer, proposers = s, proposers+1
		case *selfplay.Solver:
			game.Solver, solvers = s, solvers+1
		}
		return nil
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
	if report.Rejected, err = c.read(game); err != nil {
		return err
	}
	if err := c.play(ctx, w, game, &report); err != nil {
		return err
	}
	return c.print(&report)
}

func (c *selfplayCommand) checkFlags() error {
	for _, flag := range []struct {
		name               string
		value, least, most int64
	}{
		{"step", c.Step, 0, 1 << 40},
		{"steps", c.Steps, 1, 1_000_000},
		{"batch", int64(c.Batch), 1, 4096},
		{"solvers", int64(c.Solvers), 1, 64},
		{"turns", int64(c.Turns), 1, 100},
	} {
		if flag.value < flag.least || flag.value > flag.most {
			return usagef("--%s must be from %d to %d", flag.name, flag.least, flag.most)
		}
	}
	if !(c.MaxSolved >= 0 && c.MaxSolved <= 1) {
		return usagef("--max-solved must be from 0 to 1")
	}
	if c.Pool == standardStream || c.Pool != "" && (filepath.Clean(c.Pool) == filepath.Clean(c.Output) || sameFile(c.Pool, c.Output)) {
		return usagef("the pool needs a file of its own; give --pool another")
	}
	for _, output := range []string{c.Output, cmp.Or(c.Pool, os.DevNull)} {
		if sameFile(c.Search, output) {
			return usagef("%s would overwrite the corpus; name another file", output)
		}
		if err := (&scoreCommand{Input: c.Answers, Recipe: c.Recipe, Output: output}).checkOutput(); err != nil {
			return err
		}
	}
	return nil
}

// read gives the game its targets and its pool, and returns why it left out any row.
func (c *selfplayCommand) read(game *selfplay.Game) (rejected []string, err error) {
	switch game.Targets, rejected, err = selfplay.ReadTargets(c.Answers); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, usagef("%s: no such file; give a file of answers", c.Answers)
	case err != nil:
		return nil, err
	case len(game.Targets) == 0 && len(rejected) > 0:
		return nil, fmt.Errorf("no row of %s can be used; the first: %s", c.Answers, rejected[0])
	case len(game.Targets) == 0:
		return nil, fmt.Errorf("%s holds no answers", c.Answers)
	case c.Pool != "":
		game.Pool, err = selfplay.ReadPool(c.Pool)
	}
	return rejected, err
}

func (c *selfplayCommand) play(ctx context.Context, w *workshop, game *selfplay.Game, report *selfplayReport) error {
	out, err := createOutput(c.Output)
	if err != nil {
		return err
	}
	defer out.discard()
	pool, err := createOutput(cmp.Or(c.Pool, os.DevNull))
	if err != nil {
		return err
	}
	defer pool.discard()
	searcher, closeSearcher, err := c.searchFlags.open(ctx, w)
	if err != nil {
		return err
	}
	defer closeSearcher()
	game.Agent.Searcher = searcher
	if err := w.run(ctx, func() error {
		for step := c.Step; step < c.Step+c.Steps; step++ {
			groups, summary, err := game.Play(ctx, step)
			if err != nil {
				return err
			}
			report.Steps = append(report.Steps, summary)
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
	return pool.commit()
}

func writeJSONLines[T any](out *output, rows []T) error {
	for _, row := range rows {
		if err := writeJSONLine(out, row); err != nil {
			return err
		}
	}
	return nil
}

// A selfplayReport is what `assay tasks selfplay --json` prints.
type selfplayReport struct {
	Steps    []selfplay.Summary `json:"steps"`
	Rejected []string           `json:"rejected,omitempty"`
}

func (c *selfplayCommand) print(r *selfplayReport) error {
	incomplete := len(r.Rejected) > 0 || slices.ContainsFunc(r.Steps, func(s selfplay.Summary) bool { return len(s.Missing) > 0 })
	return conclude(besides(c.Output), r, c.JSON, incomplete)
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
		for cause, n := range s.Missing {
			missing[cause] += n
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
	if len(r.Rejected) > 0 {
		notes = append(notes, prose.Count(len(r.Rejected), "row")+" left out; the first is "+r.Rejected[0])
	}
	return joinParagraphs(aligned(steps), listNotes(notes))
}
