package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
)

// The statuses of a run.
const (
	Complete   = "complete"   // everything was scored
	Incomplete = "incomplete" // it finished with missing scores or rejected rows
	Failed     = "failed"     // an error or an interrupt stopped it
	Unfinished = "unfinished" // it is still going, or its process was killed
	Served     = "served"     // it gathers requests, and never ends
)

// RunInfo is what is known of a run when it begins.
type RunInfo struct {
	Name       string // optional, and need not be unique
	Input      string
	RecipeName string
	Recipe     []byte // the recipe's text
	Version    string // of assay
}

// An Outcome is how a run ended.
type Outcome struct {
	Status                           string // Complete, Incomplete or Failed
	Groups, Rollouts, Missing, Calls int
	Cost                             float64
	Summary                          []byte // JSON
	Report                           string // the summary as printed
	Error                            string // why it failed
}

// A Run is a recorded run. While it is [Unfinished], Finished and the rest of
// its Outcome are zero. If it is [Served], its counts grow, and Finished is the
// time of its last request.
type Run struct {
	ID int64
	RunInfo
	Outcome
	Started, Finished time.Time
	Results           int // how many result lines are stored

	tallied bool // false if it began in a format without flags and tallies
}

// ErrNoRun is wrapped by the error for a run that the store does not hold.
var ErrNoRun = errors.New("no such run")

// Runs returns every run, newest first.
func (s *Store) Runs(ctx context.Context) ([]Run, error) {
	runs, err := s.selectRuns(ctx, `ORDER BY id DESC`)
	return runs, s.explain(err)
}

// Run returns the run that ref names: "last" is the newest, a number is an id
// if a run has it, and anything else is the newest run of that name.
func (s *Store) Run(ctx context.Context, ref string) (Run, error) {
	id, _ := strconv.ParseInt(ref, 10, 64) // no run has the id 0
	runs, err := s.selectRuns(ctx, `
		WHERE $1 = 'last' OR id = $2 OR name = $1 AND name <> ''
		ORDER BY id = $2 DESC, id DESC LIMIT 1`, ref, id)
	if err != nil {
		return Run{}, s.explain(err)
	}
	if len(runs) == 0 {
		return Run{}, s.explain(fmt.Errorf("%w: %q", ErrNoRun, ref))
	}
	return runs[0], nil
}

func (s *Store) selectRuns(ctx context.Context, clauses string, args ...any) (runs []Run, err error) {
	err = s.db.read(ctx, `
		SELECT id, name, input, recipe_name, recipe, version, started, finished, status,
			n_results, n_groups, n_rollouts, n_missing, n_calls, cost, summary, report, error, tallied = 1
		FROM runs `+clauses, args, func(found rows) error {
		for runs = nil; found.Next(); {
			var r Run
			var started int64
			var finished sql.Null[int64]
			err := found.Scan(&r.ID, &r.Name, &r.Input, &r.RecipeName, &r.Recipe, &r.Version, &started, &finished, &r.Status,
				&r.Results, &r.Groups, &r.Rollouts, &r.Missing, &r.Calls, &r.Cost, &r.Summary, &r.Report, &r.Error, &r.tallied)
			if err != nil {
				return err
			}
			if r.Started = time.UnixMilli(started); finished.Valid {
				r.Finished = time.UnixMilli(finished.V)
			}
			runs = append(runs, r)
		}
		return nil
	})
	return runs, err
}

// CopyResults writes the result lines that a run had when it was looked up, byte for byte.
func (s *Store) CopyResults(ctx context.Context, w io.Writer, run Run) error {
	// No query stays open while w blocks: under a pager it would keep the log
	// from being folded into the file for as long as the user reads.
	var chunk []byte
	for seq, n := 0, 8; seq < run.Results; seq += n {
		var err error
		// A server sends all that is asked for, so ask for little more than last fitted.
		if chunk, n, err = s.readResults(ctx, chunk, run.ID, seq, min(seq+2*n, run.Results)); err != nil {
			return s.explain(err)
		}
		if n == 0 {
			return s.explain(fmt.Errorf("%w: %d was pruned while it was being read", ErrNoRun, run.ID))
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

// readResults fills chunk with about chunkSize bytes of a run's lines in [from, to), and counts them.
func (s *Store) readResults(ctx context.Context, chunk []byte, run int64, from, to int) (_ []byte, n int, err error) {
	err = s.db.read(ctx, `
		SELECT line FROM results
		WHERE run = $1 AND seq >= $2 AND seq < $3 AND EXISTS (SELECT 1 FROM runs WHERE id = $1)
		ORDER BY seq`, []any{run, from, to}, func(r rows) error {
		for chunk, n = chunk[:0], 0; len(chunk) < chunkSize && r.Next(); n++ {
			var line []byte
			if err := r.Scan(&line); err != nil {
				return err
			}
			chunk = append(chunk, line...)
		}
		return nil
	})
	return chunk, n, err
}
