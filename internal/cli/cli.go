// Package cli is the assay command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/prose"
)

// Exit codes.
const (
	exitOK         = 0
	exitFailed     = 1
	exitUsage      = 2
	exitIncomplete = 3
)

const description = `assay turns groups of rollouts into rewards, advantages and the evidence for each.

Examples:

  assay score rollouts.jsonl --recipe math
  assay init && assay score rollouts.jsonl --recipe recipe.yaml -o scores.jsonl`

type commands struct {
	Score     scoreCommand     `cmd:"" help:"Score a file of rollouts by a recipe."`
	Serve     serveCommand     `cmd:"" help:"Score by a recipe over HTTP, for trainers."`
	Eval      evalCommand      `cmd:"" help:"Measure a recipe against labels or a judge benchmark."`
	Select    selectCommand    `cmd:"" help:"Pick the best response of each group."`
	Audit     auditCommand     `cmd:"" help:"Try known reward hacks on your rollouts, and report which the recipe pays."`
	Replay    replayCommand    `cmd:"" help:"Recompute a run or a dump under other weights or another estimator, with no model call."`
	Calibrate calibrateCommand `cmd:"" help:"Freeze the mean and spread of each reward before training."`
	Plan      planCommand      `cmd:"" help:"Have a model answer items with calls to image tools, and judge its plans."`
	Search    searchCommand    `cmd:"" help:"Index, query, measure or serve a corpus of passages."`
	Agent     agentCommand     `cmd:"" help:"Run a search agent, collect its branching points, or predict next queries."`
	Tasks     tasksCommand     `cmd:"" help:"Make hard, checkable questions for search agents."`
	Skill     skillCommand     `cmd:"" help:"Check, start or distil an agent skill."`
	Rubric    rubricCommand    `cmd:"" help:"Write rubrics, or improve a judge's from its mistakes."`
	Export    exportCommand    `cmd:"" help:"Write training data for TRL, from a run or from a teacher."`
	Report    viewCommand      `cmd:"" help:"Write a recorded run as one HTML file that works offline."`
	Runs      runsCommand      `cmd:"" help:"List, show or prune the recorded runs."`
	Init      initCommand      `cmd:"" help:"Write a commented starter recipe."`
	Recipes   recipesCommand   `cmd:"" help:"List or print the built-in recipes, their keys or their JSON Schema."`
	Doctor    doctorCommand    `cmd:"" help:"Probe a recipe's models and sandbox before a run."`
	Mock      mockCommand      `cmd:"" help:"Serve a scripted model, to try a recipe offline."`
	Version   versionCommand   `cmd:"" help:"Print the version."`
}

// sandboxFlags belong to every command that runs a recipe. They are no recipe
// keys, so that someone else's recipe cannot set them.
type sandboxFlags struct {
	AllowUnconfined bool `help:"If no sandbox works here, run model-written code with your own rights."`
}

// errIncomplete ends a run that finished with missing scores or rejected rows.
// The summary has already said which.
var errIncomplete = errors.New("incomplete")

// A usageError is a fault in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the command with the process's standard streams, and returns its exit code.
func Main(args []string) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Under nohup a closed terminal is to be survived.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	err := run(ctx, args)
	if err != nil && !errors.Is(err, errIncomplete) {
		// A traceback has several lines.
		prefix := "assay: "
		for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
			fmt.Fprintln(os.Stderr, prefix+prose.Printable(line))
			prefix = "  "
		}
	}
	return exitCode(err)
}

func run(ctx context.Context, args []string) error {
	parser := kong.Must(new(commands),
		kong.Name("assay"),
		kong.Description(description),
		kong.Vars{"faults": strings.Join(names(mock.AllFaults), ", "), "quirks": strings.Join(names(mock.AllQuirks), ", ")},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
	)
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = append(args[1:], "--help")
	case args[0] == "--version":
		args = []string{"version"}
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		help := "assay --help"
		if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context != nil && failure.Context.Selected() != nil {
			help = failure.Context.Selected().FullPath() + " --help"
		}
		return usagef("%w; see `%s`", err, help)
	}
	return parsed.Run()
}

func exitCode(err error) int {
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFound):
		return exitFound
	case errors.Is(err, errIncomplete):
		return exitIncomplete
	case is[usageError](err), is[*engine.RecipeError](err), is[*dataset.UsageError](err):
		return exitUsage
	}
	return exitFailed
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
