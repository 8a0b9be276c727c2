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
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/prose"
)

// Exit codes.
const (
	exitOK         = 0
	exitFailed     = 1
	exitUsage      = 2
	exitIncomplete = 3
	exitFound      = 4
)

// commands are in the order of the overview, where each one's job is its heading.
type commands struct {
	Init    initCommand    `cmd:"" job:"Set up" help:"Write a commented starter recipe."`
	Recipes recipesCommand `cmd:"" job:"Set up" help:"List or print built-in recipes, their keys or their schema."`
	Doctor  doctorCommand  `cmd:"" job:"Set up" help:"Probe a recipe's models and sandbox before a run."`
	Mock    mockCommand    `cmd:"" job:"Set up" help:"Serve a scripted model, to try a recipe offline."`

	Score     scoreCommand     `cmd:"" job:"Score" help:"Score a file of rollouts by a recipe."`
	Serve     serveCommand     `cmd:"" job:"Score" help:"Score by a recipe over HTTP, for trainers."`
	Select    selectCommand    `cmd:"" job:"Score" help:"Pick the best response of each group."`
	Calibrate calibrateCommand `cmd:"" job:"Score" help:"Freeze the mean and spread of each reward before training."`

	Runs   runsCommand   `cmd:"" job:"Inspect" help:"List, show or prune the recorded runs."`
	Report reportCommand `cmd:"" job:"Inspect" help:"Write a recorded run as one HTML file that works offline."`
	Replay replayCommand `cmd:"" job:"Inspect" help:"Recompute a run under other weights, with no model call."`

	Eval  evalCommand  `cmd:"" job:"Measure" help:"Measure a recipe against labels or a judge benchmark."`
	Audit auditCommand `cmd:"" job:"Measure" help:"Try known reward hacks, and report which the recipe pays."`
	Plan  planCommand  `cmd:"" job:"Measure" help:"Have a model plan calls to image tools, and judge its plans."`

	Rubric rubricCommand `cmd:"" job:"Improve" help:"Write rubrics, or improve a judge's from its mistakes."`
	Skill  skillCommand  `cmd:"" job:"Improve" help:"Check, start or distil an agent skill."`

	Export exportCommand `cmd:"" job:"Data" help:"Write training data for TRL, from a run or from a teacher."`
	Tasks  tasksCommand  `cmd:"" job:"Data" help:"Make hard, checkable questions for search agents."`
	Agent  agentCommand  `cmd:"" job:"Data" help:"Roll out a search agent, or one that predicts next queries."`
	Search searchCommand `cmd:"" job:"Data" help:"Index, query, measure or serve a corpus of passages."`

	Completion completionCommand `cmd:"" help:"Print the script that completes assay's commands in a shell."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

// errIncomplete ends a run that finished with missing scores or rejected rows.
// The summary has already said which.
var errIncomplete = errors.New("incomplete")

// A finding ends a command that looked for a fault, and found one.
type finding string

func (f finding) Error() string { return string(f) }

var errInterrupted = errors.New("interrupted")

// A usageError is a fault in the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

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

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(new(commands),
		kong.Name("assay"),
		kong.Vars{"recipe": ""},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.ValueFormatter(valueHelp),
		kong.Help(printHelp),
	)
}

func run(ctx context.Context, args []string) error {
	parser := newParser(ctx)
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == completeWord:
		_, err := fmt.Print(complete(parser.Model.Node, args[1:]))
		return err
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
		if strings.HasSuffix(err.Error(), "?") {
			return usagef("%w See `%s`", err, help)
		}
		return usagef("%w; see `%s`", err, help)
	}
	return execute(ctx, parsed)
}

// execute checks a command's flags, and runs it, with a workshop if it has the flags for one.
func execute(ctx context.Context, parsed *kong.Context) error {
	if err := checkValues(parsed); err != nil {
		return err
	}
	command := parsed.Selected().Target.Addr().Interface()
	if c, ok := command.(interface{ checkFlags() error }); ok {
		if err := c.checkFlags(); err != nil {
			return err
		}
	}
	c, ok := command.(interface{ openWorkshop() (*workshop, error) })
	if !ok {
		return parsed.Run()
	}
	w, err := c.openWorkshop()
	defer w.close()
	if err != nil {
		return err
	}
	if _, drains := command.(*searchServeCommand); drains {
		return parsed.Run(w)
	}
	return interruptible(ctx, func() error { return parsed.Run(w) })
}

func exitCode(err error) int {
	switch {
	case err == nil:
		return exitOK
	case is[finding](err):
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

// interruptible runs work, and gives up on it soon after an interrupt, since a
// read from a pipe cannot be cancelled.
func interruptible(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(time.Second):
		return errInterrupted
	}
}
