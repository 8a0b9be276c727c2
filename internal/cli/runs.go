package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/store"
)

type runsCommand struct {
	storeFlag

	List  runsListCommand  `cmd:"" default:"withargs" help:"List the recorded runs, newest first."`
	Show  runsShowCommand  `cmd:"" help:"Show a run's details, recipe and summary, or its results."`
	Prune runsPruneCommand `cmd:"" help:"Remove runs or cached calls, and give the space back."`
}

func (*runsCommand) Help() string {
	return `Examples:

  assay runs
  assay runs show last
  assay runs show 12 --results > scores.jsonl
  assay runs prune --keep 10`
}

type runsListCommand struct{ jsonFlag }

func (*runsListCommand) Help() string {
	return `With --json it prints an array, with each run's summary.

Example:

  assay runs --store postgres://localhost/assay`
}

func (c *runsListCommand) Run(ctx context.Context, parent *runsCommand) error {
	var runs []store.Run
	switch s, err := parent.openExisting(ctx); {
	case errors.Is(err, errNoStore):
		fmt.Fprintf(os.Stderr, "No runs yet: %v.\n", err)
	case err != nil:
		return err
	default:
		defer s.Close()
		if runs, err = s.Runs(ctx); err != nil {
			return err
		}
		if len(runs) == 0 {
			fmt.Fprintln(os.Stderr, "No runs yet: `assay score` and `assay serve` record them.")
		}
	}
	entries := make([]runEntry, len(runs))
	for i, r := range runs {
		entries[i] = entryOf(r)
	}
	return conclude(os.Stdout, described{entries, runsTable(runs)}, c.JSON, false)
}

func runsTable(runs []store.Run) string {
	if len(runs) == 0 {
		return ""
	}
	cell := func(text string) string { return prose.Printable(prose.Shorten(cmp.Or(text, "-"), 32)) }
	rows := [][]string{{"run", "name", "started", "status", "rollouts", "missing", "calls", "recipe", "input"}}
	for _, r := range runs {
		count := prose.Number
		if r.Status == store.Unfinished {
			count = func(int) string { return "-" }
		}
		calls := count(r.Calls)
		if r.Status == store.Served {
			calls = "-" // requests share calls, so only the service's metrics count them
		}
		// The end of a path says more than its start.
		base := func(path string) string { return cell(path[strings.LastIndexAny(path, `/\`)+1:]) }
		rows = append(rows, []string{
			strconv.FormatInt(r.ID, 10), cell(r.Name), r.Started.Format("2006-01-02 15:04"), cell(r.Status),
			count(r.Rollouts), count(r.Missing), calls, base(r.RecipeName), base(r.Input),
		})
	}
	return aligned(rows)
}

// A runEntry is what --json prints of a run.
type runEntry struct {
	ID       int64          `json:"id"`
	Name     string         `json:"name,omitempty"`
	Status   string         `json:"status"`
	Started  time.Time      `json:"started"`
	Finished time.Time      `json:"finished,omitzero"`
	Input    string         `json:"input"`
	Recipe   string         `json:"recipe"`
	Version  string         `json:"version"`
	Results  int            `json:"results"`
	Groups   int            `json:"groups"`
	Rollouts int            `json:"rollouts"`
	Missing  int            `json:"missing"`
	Calls    int            `json:"calls"`
	Cost     float64        `json:"cost"`
	Error    string         `json:"error,omitempty"`
	Summary  *assay.Summary `json:"summary,omitempty"`
}

func entryOf(r store.Run) runEntry {
	var summary *assay.Summary
	_ = json.Unmarshal(r.Summary, &summary) // only a run that `assay score` finished has one
	return runEntry{
		ID: r.ID, Name: r.Name, Status: r.Status, Started: r.Started.UTC(), Finished: r.Finished.UTC(),
		Input: r.Input, Recipe: r.RecipeName, Version: r.Version, Results: r.Results,
		Groups: r.Groups, Rollouts: r.Rollouts, Missing: r.Missing, Calls: r.Calls, Cost: r.Cost,
		Error: r.Error, Summary: summary,
	}
}

type runsShowCommand struct {
	Ref     string `arg:"" name:"run" hint:"last" help:"A run's id or name, or \"last\"."`
	Results bool   `help:"Print only its results, exactly as they were written."`
	jsonFlag
}

func (*runsShowCommand) Help() string {
	return `Examples:

  assay runs show last
  assay runs show 12 --results > scores.jsonl`
}

func (c *runsShowCommand) Run(ctx context.Context, parent *runsCommand) error {
	if c.Results && c.JSON {
		return usagef("--json and --results would share standard output; give one of them")
	}
	s, r, err := parent.openRun(ctx, c.Ref)
	if err != nil {
		return err
	}
	defer s.Close()
	switch {
	case !c.Results:
		return conclude(os.Stdout, described{entryOf(r), describeRun(r)}, c.JSON, false)
	case r.Status == store.Unfinished || r.Status == store.Failed:
		fmt.Fprintf(os.Stderr, "warning: run %d is %s, so these may not be all of its results\n", r.ID, r.Status)
	}
	return s.CopyResults(ctx, os.Stdout, r)
}

func describeRun(r store.Run) string {
	var b strings.Builder
	field := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&b, "  %-8s %s\n", label, prose.Printable(value))
		}
	}
	fmt.Fprintf(&b, "Run %d\n", r.ID)
	field("name", r.Name)
	field("status", r.Status)
	field("error", r.Error)
	field("started", r.Started.Format(time.DateTime+" MST"))
	scored := fmt.Sprintf("%s in %s, %s missing", prose.Count(r.Rollouts, "rollout"), prose.Count(r.Groups, "group"), prose.Count(r.Missing, "score"))
	switch r.Status {
	case store.Unfinished:
	case store.Served:
		field("latest", r.Finished.Format(time.DateTime+" MST"))
		field("scored", scored)
	default:
		field("took", r.Finished.Sub(r.Started).String())
		field("scored", scored)
		field("calls", prose.Number(r.Calls))
	}
	if r.Cost > 0 {
		field("cost", strconv.FormatFloat(r.Cost, 'f', 4, 64))
	}
	field("results", prose.Count(r.Results, "line"))
	field("input", r.Input)
	field("recipe", r.RecipeName)
	field("version", r.Version)

	section := func(title, text string) {
		if text != "" {
			fmt.Fprintf(&b, "\n%s\n", title)
		}
		for line := range strings.Lines(text) {
			fmt.Fprintln(&b, strings.TrimRight("  "+prose.Printable(line), " "))
		}
	}
	section("Recipe", string(r.Recipe))
	section("Summary", r.Report)
	return b.String()
}
