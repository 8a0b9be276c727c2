package store

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/assay/assay/internal/skim"
)

// An Entry is a row with its place in its run.
type Entry struct {
	Seq int
	Row
}

// maxTallies is how many of a run's tallies can be summed while a reader waits.
const maxTallies = 40_000

// Tallies returns a run's tallies, with steps merged so that there are about
// points of them at most, and how many steps each spans. It returns nil for a
// run that is older than tallies, or has too many steps to sum quickly.
func (s *Store) Tallies(ctx context.Context, run Run, points int) (all skim.Tallies, span int64, err error) {
	if !run.tallied {
		return nil, 0, nil
	}
	var n int
	var first, last sql.Null[int64]
	err = s.db.read(ctx, `
		SELECT count(*), min(CASE WHEN step >= 0 THEN step END), max(step)
		FROM (SELECT step FROM tallies WHERE run = $1 LIMIT $2) AS some_steps`, []any{run.ID, maxTallies}, firstRow(&n, &first, &last))
	if err != nil || n == maxTallies {
		return nil, 0, s.explain(err)
	}
	span = max(last.V-first.V, 0)/int64(points) + 1
	err = s.db.read(ctx, `
		SELECT CASE WHEN step < 0 THEN step ELSE step - step % $2 END, kind, reward, cause,
			CAST(sum(n) AS BIGINT), sum(total), sum(squares), min(first_seq), max(last_seq)
		FROM tallies WHERE run = $1 AND n > 0 GROUP BY 1, 2, 3, 4`, []any{run.ID, span}, func(r rows) error {
		for all = (skim.Tallies{}); r.Next(); {
			var k skim.Key
			var t skim.Tally
			if err := r.Scan(&k.Step, (*int)(&k.Kind), &k.Reward, &k.Cause, &t.N, &t.Total, &t.Squares, &t.First, &t.Last); err != nil {
				return err
			}
			all[k] = &t
		}
		return nil
	})
	return all, span, s.explain(err)
}

// pickWidth is how many rows one query of Pick can name.
const pickWidth = 32

var pickList = func() string {
	marks := make([]string, pickWidth)
	for i := range marks {
		marks[i] = fmt.Sprintf("$%d", i+2)
	}
	return "(" + strings.Join(marks, ", ") + ")"
}()

// Pick yields the rows at some places of a run, a few at a time in the order
// given, and with their inputs if asked. It reads little ahead, so that a
// caller can stop when it has seen enough bytes.
func (s *Store) Pick(ctx context.Context, run Run, seqs []int, inputs bool) iter.Seq2[Entry, error] {
	query := `SELECT seq, line, NULL FROM results WHERE run = $1 AND seq IN ` + pickList
	if inputs {
		query = `SELECT r.seq, line, input FROM results r LEFT JOIN inputs i ON i.run = r.run AND i.seq = r.seq
			WHERE r.run = $1 AND r.seq IN ` + pickList
	}
	return func(yield func(Entry, error) bool) {
		for rest, n := seqs, 1; len(rest) > 0; {
			batch := rest[:min(n, len(rest))]
			args := slices.Repeat([]any{-1}, 1+pickWidth)
			args[0], rest = run.ID, rest[len(batch):]
			for i, seq := range batch {
				args[1+i] = seq
			}
			var found []Entry
			err := s.db.read(ctx, query, args, func(r rows) error {
				for found = nil; r.Next(); {
					var e Entry
					if err := r.Scan(&e.Seq, &e.Line, &e.Input); err != nil {
						return err
					}
					found = append(found, e)
				}
				return nil
			})
			if err != nil {
				yield(Entry{}, s.explain(err))
				return
			}
			slices.SortFunc(found, func(a, b Entry) int { return slices.Index(batch, a.Seq) - slices.Index(batch, b.Seq) })
			size := 1
			for _, e := range found {
				if size += len(e.Line) + len(e.Input); !yield(e, nil) {
					return
				}
			}
			n = max(min(2*n, n*chunkSize/size, pickWidth), 1)
		}
	}
}
