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
}

// ErrNoRun is wrapped by the error for a run that the store does not hold.
var ErrNoRun = errors.New("no such run")

// Runs returns every run, newest first.
func (s *Store) Runs(ctx context.Context) ([]Run, error) {
	runs, err := s.selectRuns(ctx, `ORDER BY id DESC`)
	return runs, explain(s.path, err)
}

// Run returns the run that ref names: "last" is the newest, a number is an id
// if a run has it, and anything else is the newest run of that name.
func (s *Store) Run(ctx context.Context, ref string) (Run, error) {
	var id sql.Null[int64]
	if n, err := strconv.ParseInt(ref, 10, 64); err == nil {
		id.V, id.Valid = n, true
	}
	runs, err := s.selectRuns(ctx, `
		WHERE $1 = 'last' OR id = $2 OR name = $1 AND name <> ''
		ORDER BY id = $2 DESC, id DESC LIMIT 1`, ref, id)
	if err != nil {
		return Run{}, explain(s.path, err)
	}
	if len(runs) == 0 {
		return Run{}, explain(s.path, fmt.Errorf("%w: %q", ErrNoRun, ref))
	}
	return runs[0], nil
}

func (s *Store) selectRuns(ctx context.Context, clauses string, args ...any) ([]Run, error) {
	rows, err := s.reader.QueryContext(ctx, `
		SELECT id, name, input, recipe_name, recipe, version, started, finished, status,
			n_results, n_groups, n_rollouts, n_missing, n_calls, cost, summary, report, error
		FROM runs `+clauses, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var runs []Run
	for rows.Next() {
		var r Run
		var started int64
		var finished sql.Null[int64]
		err := rows.Scan(&r.ID, &r.Name, &r.Input, &r.RecipeName, &r.Recipe, &r.Version, &started, &finished, &r.Status,
			&r.Results, &r.Groups, &r.Rollouts, &r.Missing, &r.Calls, &r.Cost, &r.Summary, &r.Report, &r.Error)
		if err != nil {
			return nil, err
		}
		if r.Started = time.UnixMilli(started); finished.Valid {
			r.Finished = time.UnixMilli(finished.V)
		}
		runs = append(runs, r)
	}
	return runs, rows.Err()
}

// CopyResults writes the result lines that a run had when it was looked up, byte for byte.
func (s *Store) CopyResults(ctx context.Context, w io.Writer, run Run) error {
	// No query stays open while w blocks: under a pager it would keep the log
	// from being folded into the file for as long as the user reads.
	var chunk []byte
	for seq, n := 0, 0; seq < run.Results; seq += n {
		var err error
		if chunk, n, err = s.appendResults(ctx, chunk[:0], run, seq); err != nil {
			return explain(s.path, err)
		}
		if n == 0 {
			return explain(s.path, fmt.Errorf("%w: %d was pruned while it was being read", ErrNoRun, run.ID))
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

// appendResults appends about chunkSize bytes of lines, starting at seq, and counts them.
func (s *Store) appendResults(ctx context.Context, chunk []byte, run Run, seq int) ([]byte, int, error) {
	rows, err := s.reader.QueryContext(ctx, `
		SELECT line FROM results
		WHERE run = $1 AND seq >= $2 AND seq < $3 AND EXISTS (SELECT 1 FROM runs WHERE id = $1)
		ORDER BY seq`, run.ID, seq, run.Results)
	if err != nil {
		return nil, 0, err
	}
	defer rows.Close()
	n := 0
	for ; len(chunk) < chunkSize && rows.Next(); n++ {
		var line sql.RawBytes
		if err := rows.Scan(&line); err != nil {
			return nil, 0, err
		}
		chunk = append(chunk, line...)
	}
	return chunk, n, rows.Err()
}
