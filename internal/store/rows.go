package store

import (
	"context"
	"fmt"
	"iter"
)

// Rows yields the rows that a run had when it was looked up, in order. Input is
// nil for a rejected row, and where inputs were not recorded. An error is the
// last thing yielded.
func (s *Store) Rows(ctx context.Context, run Run) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for seq, n := 0, 4; seq < run.Results; seq += n {
			// As in CopyResults, no query stays open while the caller works.
			chunk, err := s.readRows(ctx, run.ID, seq, min(seq+2*n, run.Results))
			if err != nil {
				yield(Row{}, err)
				return
			}
			for i, row := range chunk {
				if row.Input, err = s.WithImages(ctx, run, Entry{seq + i, row}); err != nil {
					yield(Row{}, err)
					return
				}
				if !yield(row, nil) {
					return
				}
			}
			n = len(chunk)
		}
	}
}

// Row returns a run's row seq, counting from 0. If there is none, the error wraps [ErrNoRun].
func (s *Store) Row(ctx context.Context, run Run, seq int) (Row, error) {
	chunk, err := s.readRows(ctx, run.ID, seq, seq+1)
	if err != nil {
		return Row{}, err
	}
	input, err := s.WithImages(ctx, run, Entry{seq, chunk[0]})
	return Row{Input: input, Line: chunk[0].Line}, err
}

// readRows returns about chunkSize bytes of a run's rows in [from, to), and at least one.
func (s *Store) readRows(ctx context.Context, run int64, from, to int) (chunk []Row, err error) {
	err = s.db.read(ctx, `
		SELECT line, input FROM results r LEFT JOIN inputs i ON i.run = r.run AND i.seq = r.seq
		WHERE r.run = $1 AND r.seq >= $2 AND r.seq < $3 AND EXISTS (SELECT 1 FROM runs WHERE id = $1)
		ORDER BY r.seq`, []any{run, from, to}, func(r rows) error {
		chunk = nil
		for size := 0; size < chunkSize && r.Next(); {
			var row Row
			if err := r.Scan(&row.Line, &row.Input); err != nil {
				return err
			}
			chunk, size = append(chunk, row), size+len(row.Line)+len(row.Input)
		}
		return nil
	})
	if err == nil && len(chunk) == 0 {
		err = fmt.Errorf("%w: %d was pruned while it was being read", ErrNoRun, run)
	}
	return chunk, s.explain(err)
}
