package store

import (
	"context"
	"database/sql"
	"os"
	"time"
)

// stride is how many rows or pages a prune deals with before it lets other
// processes write.
const stride = 4096

// DeleteRuns removes runs and their results, and returns how many of the ids it
// found. If it is cut short no run is left in part, and the next call clears
// the results that remain.
func (s *Store) DeleteRuns(ctx context.Context, ids []int64) (deleted int, err error) {
	err = s.write(ctx, func(tx *tx) error {
		deleted = 0
		for _, id := range ids {
			n, err := affected(tx.Exec(`DELETE FROM runs WHERE id = $1`, id))
			if err != nil {
				return err
			}
			deleted += n
		}
		return nil
	})
	if err != nil {
		return 0, explain(s.path, err)
	}
	for _, table := range []string{"requests", "inputs", "results"} {
		if err := s.deleteOrphans(ctx, table); err != nil {
			return deleted, explain(s.path, err)
		}
	}
	return deleted, nil
}

// deleteOrphans removes the rows of a table whose run is gone.
func (s *Store) deleteOrphans(ctx context.Context, table string) error {
	for run := int64(0); ; {
		var orphan sql.Null[int64]
		err := s.reader.QueryRowContext(ctx, `
			SELECT min(run) FROM `+table+` WHERE run > $1 AND run NOT IN (SELECT id FROM runs)`, run).Scan(&orphan)
		if err != nil || !orphan.Valid {
			return err
		}
		run = orphan.V
		_, err = s.inStrides(ctx, func(tx *tx) (int, error) {
			return affected(tx.Exec(`
				DELETE FROM `+table+` WHERE run = $1 AND seq IN (SELECT seq FROM `+table+` WHERE run = $1 ORDER BY seq LIMIT $2)`, run, stride))
		})
		if err != nil {
			return err
		}
	}
}

// DeleteCalls removes the replies cached at or before a time, and counts them.
func (s *Store) DeleteCalls(ctx context.Context, until time.Time) (int, error) {
	n, err := s.inStrides(ctx, func(tx *tx) (int, error) {
		return affected(tx.Exec(`
			DELETE FROM calls WHERE key IN (SELECT key FROM calls WHERE created <= $1 LIMIT $2)`, until.UnixMilli(), stride))
	})
	return n, explain(s.path, err)
}

// Shrink gives the space of deleted rows back to the disk. Unlike SQLite's
// VACUUM, it needs no room for a second copy and keeps no writer waiting long.
func (s *Store) Shrink(ctx context.Context) error {
	_, err := s.inStrides(ctx, func(tx *tx) (pages int, err error) {
		// The pragma frees one page for each row that is read.
		rows, err := tx.Query(`PRAGMA incremental_vacuum`)
		if err != nil {
			return 0, err
		}
		defer rows.Close()
		for pages < stride && rows.Next() {
			pages++
		}
		return pages, rows.Err()
	})
	if err == nil {
		// If other processes are in the way, the file shrinks at their next checkpoint.
		_, err = s.writer.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	return explain(s.path, err)
}

// Size returns the bytes that the store takes on disk, with its log.
func (s *Store) Size() (size int64) {
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(s.path + suffix); err == nil {
			size += info.Size()
		}
	}
	return size
}

// inStrides repeats step, in a transaction each time, until it does less than a
// full stride. It returns the total.
func (s *Store) inStrides(ctx context.Context, step func(*tx) (int, error)) (total int, err error) {
	for {
		var n int
		if err := s.write(ctx, func(tx *tx) (err error) { n, err = step(tx); return err }); err != nil {
			return total, err
		}
		if total += n; n < stride {
			return total, nil
		}
		if err := pause(ctx, lockWait); err != nil {
			return total, err
		}
	}
}

func affected(result sql.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}
