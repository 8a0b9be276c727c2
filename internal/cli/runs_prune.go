package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/store"
)

type runsPruneCommand struct {
	IDs       []int64 `arg:"" optional:"" name:"id" help:"The runs to remove."`
	Keep      *int    `placeholder:"N" range:"0.." help:"Remove all but the newest N runs."`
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
	}
	s, err := parent.openExisting(ctx)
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
