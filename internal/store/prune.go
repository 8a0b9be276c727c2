package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/assay/assay/internal/slots"
)

// stride is how many rows or pages a prune deals with before it lets other
// processes write.
const stride = 4096

// DeleteRuns removes runs and all that belongs to them, and returns how many of
// the ids it found. If it is cut short no run is left in part, and the next
// call clears the rows that remain.
//
// It first reads the whole store, and refuses a damaged one: a prune reuses and
// moves pages, which would spoil what is left.
func (s *Store) DeleteRuns(ctx context.Context, ids []int64) (deleted int, err error) {
	if err := s.db.check(ctx); err != nil {
		return 0, s.explain(err)
	}
	// A transaction that holds one run at a time cannot deadlock with a replica's.
	for _, id := range ids {
		var n int
		err := s.db.write(ctx, func(t tx) (err error) {
			if n, err = t.exec(`DELETE FROM runs WHERE id = $1`, id); err == nil {
				_, err = t.exec(`DELETE FROM tallies WHERE run = $1`, id)
			}
			return err
		})
		if err != nil {
			return deleted, s.explain(err)
		}
		deleted += n
	}
	for _, table := range []string{"requests", "inputs", "image_uses", "results"} {
		if err := s.deleteOrphans(ctx, table); err != nil {
			return deleted, s.explain(err)
		}
	}
	return deleted, s.explain(s.deleteUnusedImages(ctx))
}

// deleteOrphans removes the rows of a table whose run is gone.
func (s *Store) deleteOrphans(ctx context.Context, table string) error {
	for run := int64(0); ; {
		var next sql.Null[int64]
		var kept bool
		err := s.db.read(ctx, `
			SELECT run, EXISTS (SELECT 1 FROM runs WHERE id = run)
			FROM (SELECT min(run) AS run FROM `+table+` WHERE run > $1) AS following`, []any{run}, firstRow(&next, &kept))
		if err != nil || !next.Valid {
			return err
		}
		if run = next.V; kept {
			continue
		}
		_, err = inStrides(ctx, s.db, func(t tx, limit int) (int, error) {
			return t.exec(`
				DELETE FROM `+table+` WHERE run = $1 AND seq IN (
					SELECT seq FROM `+table+` WHERE run = $1 ORDER BY seq LIMIT $2`+s.db.skipLocked()+`)`, run, limit)
		})
		if err != nil {
			return err
		}
	}
}

// DeleteCalls removes the replies cached at or before a time, and counts them.
func (s *Store) DeleteCalls(ctx context.Context, until time.Time) (int, error) {
	n, err := inStrides(ctx, s.db, func(t tx, limit int) (int, error) {
		return t.exec(`
			DELETE FROM calls WHERE key IN (
				SELECT key FROM calls WHERE created <= $1 LIMIT $2`+s.db.skipLocked()+`)`, until.UnixMilli(), limit)
	})
	return n, s.explain(err)
}

// Shrink frees the space of deleted rows, and keeps no writer waiting long.
// SQLite gives it all back to the disk; PostgreSQL may keep some for new rows.
func (s *Store) Shrink(ctx context.Context) error { return s.explain(s.db.shrink(ctx)) }

// Size returns the bytes that the store takes on disk.
func (s *Store) Size(ctx context.Context) (int64, error) {
	size, err := s.db.size(ctx)
	return size, s.explain(err)
}

// inStrides repeats step, in a transaction each time, until it does less than
// its limit. It returns the total. The limit is a stride, or less where the disk
// has no room to log that much.
func inStrides(ctx context.Context, db database, step func(t tx, limit int) (int, error)) (total int, err error) {
	for limit := stride; ; {
		var n int
		switch err := db.write(ctx, func(t tx) (err error) { n, err = step(t, limit); return err }); {
		case isFull(err) && limit > 1:
			limit /= 4
			continue
		case err != nil:
			return total, err
		}
		if total += n; n < limit {
			return total, nil
		}
		if err := slots.Sleep(ctx, lockWait); err != nil {
			return total, err
		}
	}
}
