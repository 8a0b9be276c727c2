package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/store"
)

type runsCommand struct {
	Store string `default:".assay" placeholder:"PATH|URL" help:"The store's folder, file or postgres:// URL; .assay by default."`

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

// errNoStore is a failure only for a command that names a run.
var errNoStore = errors.New("there is no store")

func (c *runsCommand) open(ctx context.Context) (*store.Store, error) {
	if c.Store == "none" {
		return nil, usagef("--store none holds no runs; give it a folder, a file or a postgres:// URL")
	}
	s, err := store.OpenExisting(ctx, c.Store)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w at %s; `assay score` or `assay serve` makes one, and --store PATH looks elsewhere", errNoStore, prose.Printable(store.Redact(c.Store)))
	}
	return s, err
}

type runsListCommand struct {
	JSON bool `help:"Print a JSON array, with each run's summary."`
}

func (c *runsListCommand) Run(ctx context.Context, parent *runsCommand) error {
	var runs []store.Run
	switch s, err := parent.open(ctx); {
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
	if c.JSON {
		return printRunsJSON(runs)
	}
	_, err := fmt.Print(runsTable(runs))
	return err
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

func printRunsJSON(runs []store.Run) error {
	type entry struct {
		ID       int64           `json:"id"`
		Name     string          `json:"name,omitempty"`
		Status   string          `json:"status"`
		Started  time.Time       `json:"started"`
		Finished time.Time       `json:"finished,omitzero"`
		Input    string          `json:"input"`
		Recipe   string          `json:"recipe"`
		Version  string          `json:"version"`
		Results  int             `json:"results"`
		Groups   int             `json:"groups"`
		Rollouts int             `json:"rollouts"`
		Missing  int             `json:"missing"`
		Calls    int             `json:"calls"`
		Cost     float64         `json:"cost"`
		Error    string          `json:"error,omitempty"`
		Summary  json.RawMessage `json:"summary,omitempty"`
	}
	entries := make([]entry, len(runs))
	for i, r := range runs {
		entries[i] = entry{
			ID: r.ID, Name: r.Name, Status: r.Status, Started: r.Started.UTC(), Finished: r.Finished.UTC(),
			Input: r.Input, Recipe: r.RecipeName, Version: r.Version, Results: r.Results,
			Groups: r.Groups, Rollouts: r.Rollouts, Missing: r.Missing, Calls: r.Calls, Cost: r.Cost,
			Error: r.Error, Summary: r.Summary,
		}
	}
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(entries)
}

type runsShowCommand struct {
	Ref     string `arg:"" name:"run" help:"A run's id or name, or \"last\"."`
	Results bool   `help:"Print only its results, exactly as they were written."`
}

func (c *runsShowCommand) Run(ctx context.Context, parent *runsCommand) error {
	s, err := parent.open(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	r, err := s.Run(ctx, c.Ref)
	switch {
	case errors.Is(err, store.ErrNoRun):
		return noSuchRun(c.Ref)
	case err != nil:
		return err
	case !c.Results:
		_, err := fmt.Print(describeRun(r))
		return err
	case r.Status == store.Unfinished || r.Status == store.Failed:
		fmt.Fprintf(os.Stderr, "warning: run %d is %s, so these may not be all of its results\n", r.ID, r.Status)
	}
	return s.CopyResults(ctx, os.Stdout, r)
}

func noSuchRun(ref any) error { return usagef("there is no run %v; `assay runs` lists them", ref) }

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

type runsPruneCommand struct {
	IDs       []int64 `arg:"" optional:"" name:"id" help:"The runs to remove."`
	Keep      *int    `placeholder:"N" help:"Remove all but the newest N runs."`
	OlderThan *age    `placeholder:"AGE" help:"Remove the runs older than this, such as 30d or 12h, and without --keep the reports and adaptive weights of that age."`
	Calls     bool    `help:"Remove the cached model calls, which would be paid for again: all, or those past --older-than."`
}

func (*runsPruneCommand) Help() string {
	return `With both --keep and --older-than, a run goes only if both would remove it.
A served run is as old as its last request.

Examples:

  assay runs prune 3 4
  assay runs prune --keep 10
  assay runs prune --older-than 30d --calls`
}

func (c *runsPruneCommand) Run(ctx context.Context, parent *runsCommand) error {
	switch byRule := c.Keep != nil || c.OlderThan != nil; {
	case len(c.IDs) == 0 && !byRule && !c.Calls:
		return usagef("say what to remove: the ids of runs, --keep N, --older-than 30d or --calls")
	case len(c.IDs) > 0 && byRule:
		return usagef("give ids, or --keep and --older-than, not both")
	case len(c.IDs) > 0 && c.Calls:
		return usagef("cached calls belong to no one run; remove them with a separate `assay runs prune --calls`")
	case c.Keep != nil && *c.Keep < 0:
		return usagef("--keep must be 0 or more")
	}
	s, err := parent.open(ctx)
	if errors.Is(err, errNoStore) && len(c.IDs) == 0 {
		fmt.Fprintf(os.Stderr, "Nothing to remove: %v.\n", err)
		return nil
	}
	if err != nil {
		return err
	}
	defer s.Close()
	return c.prune(ctx, s)
}

func (c *runsPruneCommand) prune(ctx context.Context, s *store.Store) error {
	before, err := s.Size(ctx)
	if err != nil {
		return err
	}
	cutoff := time.Now()
	if c.OlderThan != nil {
		cutoff = cutoff.Add(-time.Duration(*c.OlderThan))
	}
	runs, err := s.Runs(ctx)
	if err != nil {
		return err
	}
	ids, err := c.choose(runs, cutoff)
	if err != nil {
		return err
	}
	n, err := s.DeleteRuns(ctx, ids)
	if err != nil {
		return err
	}
	removed := prose.Count(n, "run")
	if c.OlderThan != nil && c.Keep == nil {
		if n, err = s.DeleteReports(ctx, cutoff); err != nil {
			return err
		} else if n > 0 {
			removed += " and " + prose.Count(n, "report")
		}
		if n, err = s.DeleteStates(ctx, cutoff); err != nil {
			return err
		} else if n > 0 {
			removed += " and the adaptive weights of " + prose.Count(n, "run")
		}
	}
	if c.Calls {
		if n, err = s.DeleteCalls(ctx, cutoff); err != nil {
			return err
		}
		removed += " and " + prose.Count(n, "cached call")
	}
	if err := s.Shrink(ctx); err != nil {
		return err
	}
	after, err := s.Size(ctx)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("Removed %s. Freed %.1f MB; the store takes %.1f MB.\n", removed, float64(max(before-after, 0))/1e6, float64(after)/1e6)
	return err
}

// choose returns the ids to remove, given every run, newest first.
func (c *runsPruneCommand) choose(runs []store.Run, cutoff time.Time) (ids []int64, err error) {
	if c.Keep == nil && c.OlderThan == nil {
		for _, id := range c.IDs {
			if !slices.ContainsFunc(runs, func(r store.Run) bool { return r.ID == id }) {
				return nil, noSuchRun(id)
			}
		}
		return c.IDs, nil
	}
	for i, r := range runs {
		since := r.Started
		if r.Status == store.Served {
			since = r.Finished // a run that still takes requests is not old
		}
		if (c.Keep == nil || i >= *c.Keep) && (c.OlderThan == nil || !since.After(cutoff)) {
			ids = append(ids, r.ID)
		}
	}
	return ids, nil
}

// An age is a duration that may also be given in days.
type age time.Duration

func (a *age) UnmarshalText(text []byte) error {
	written, scale := string(text), time.Duration(1)
	if days, ok := strings.CutSuffix(written, "d"); ok && strings.Trim(days, "0123456789.") == "" {
		written, scale = days+"h", 24
	}
	d, err := time.ParseDuration(written)
	if err != nil || d < 0 || d > math.MaxInt64/scale {
		return fmt.Errorf("%q is not an age such as 30d, 12h or 90m", text)
	}
	*a = age(d * scale)
	return nil
}
