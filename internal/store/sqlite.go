package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// readers is how many queries run at once. Each takes microseconds, so more
	// connections would only add page caches.
	readers = 2
	// lockWait is how long SQLite waits for the write lock before we ask again.
	// Left to itself it backs off to ten tries a second, and a busy neighbour
	// would starve it.
	lockWait = 10 * time.Millisecond
)

// A sqliteFile is a store in one file, which is in write-ahead mode and is not
// synced at each commit. What is committed survives the death of the process; a
// power cut can lose the last commits, but leaves the file sound.
type sqliteFile struct {
	place
	// The writer has one connection, so that goroutines queue for it here and
	// only other processes meet SQLite's lock.
	reader, writer compiled
	log            checkpointer
	damaged        atomic.Pointer[error] // the first sign of it, or nil
}

// newSQLite prepares pools, which connect when they are first used.
func newSQLite(p place) *sqliteFile {
	return &sqliteFile{
		place:  p,
		reader: compiled{db: connect(p.file, "rw", patience, readers)},
		writer: compiled{db: connect(p.file, "rwc", lockWait, 1)},
		log:    checkpointer{db: connect(p.file, "rw", lockWait, 1)},
	}
}

// connect returns a pool of connections to a file, in one of SQLite's modes: ro, rw or rwc.
func connect(path, mode string, wait time.Duration, connections int) *sql.DB {
	options := url.Values{
		"mode": {mode},
		// A transaction that began by reading could not wait its turn to write.
		"_txlock": {"immediate"},
		"_pragma": {
			fmt.Sprintf("busy_timeout(%d)", wait.Milliseconds()),
			"synchronous(NORMAL)",
			"cache_size(-1024)", // KiB
			// Under writes that never pause, only this lets the log start again. It
			// stalls a commit for a sync, so it is rare: every 128 MiB.
			"wal_autocheckpoint(16000)",
			"journal_size_limit(150000000)", // shrinks the log after a burst
		},
	}
	db := sql.OpenDB(connector("file:" + url.PathEscape(filepath.Clean(path)) + "?" + options.Encode()))
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// A connector opens connections to the SQLite URI that it holds.
type connector string

func (c connector) Connect(context.Context) (driver.Conn, error) { return c.Driver().Open(string(c)) }
func (connector) Driver() driver.Driver                          { return new(sqlite.Driver) }

func (f *sqliteFile) read(ctx context.Context, query string, args []any, scan func(rows) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stmt, err := f.reader.get(query)
	if err != nil {
		return f.noting(err)
	}
	// Watching the context would take goroutines that cost more than the query.
	r, err := stmt.Query(args...)
	if err != nil {
		return f.noting(err)
	}
	defer r.Close()
	return f.noting(errors.Join(scan(r), r.Err()))
}

func (f *sqliteFile) write(ctx context.Context, change func(tx) error) error {
	return f.commit(ctx, func() error {
		begun, err := f.writer.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		t := &sqliteTx{tx: begun, known: &f.writer}
		if err := change(t); err != nil {
			_ = begun.Rollback() // a full disk has rolled it back already
			return err
		}
		if err := begun.Commit(); err != nil {
			return err
		}
		for _, query := range t.fresh {
			_, _ = f.writer.get(query) // a failure only leaves it to the next transaction
		}
		return nil
	})
}

// writeEach lets a lone row be its own transaction, which saves compiling BEGIN
// and COMMIT, and the goroutines that would watch the context.
func (f *sqliteFile) writeEach(ctx context.Context, s statement) error {
	if len(s.args) != 1 {
		return f.write(ctx, func(t tx) error { return t.execEach(s) })
	}
	return f.commit(ctx, func() error {
		stmt, err := f.writer.get(s.query)
		if err = cmp.Or(ctx.Err(), err); err == nil {
			_, err = stmt.Exec(s.args[0]...)
		}
		return err
	})
}

// commit runs a transaction, again if the file was locked or the log in the way.
func (f *sqliteFile) commit(ctx context.Context, transact func() error) error {
	if err := f.knownDamage(); err != nil {
		return err
	}
	err := whenUnlocked(ctx, transact)
	// It may be the log that has filled the disk.
	if isFull(err) && f.log.empty(ctx) == nil {
		err = whenUnlocked(ctx, transact)
	}
	if err == nil {
		f.log.soon()
	}
	return f.noting(err)
}

// whenUnlocked repeats try for as long as another process has the store locked.
// It pauses because SQLite fails at once where waiting could deadlock.
func whenUnlocked(ctx context.Context, try func() error) error {
	return retry(ctx, time.Millisecond, func(err error) bool { return resultCode(err) == sqlite3.SQLITE_BUSY }, try)
}

func (*sqliteFile) skipLocked() string { return "" }

func (f *sqliteFile) ping(ctx context.Context) error {
	if err := f.knownDamage(); err != nil {
		return err
	}
	return f.read(ctx, `SELECT max(id) FROM runs`, nil, firstRow(new(any)))
}

func (f *sqliteFile) check(ctx context.Context) error {
	return f.noting(f.examine(ctx, f.reader.db, math.MaxInt64))
}

// shrink does not use VACUUM, which needs room for a second copy and stops other writers.
func (f *sqliteFile) shrink(ctx context.Context) error {
	_, err := inStrides(ctx, f, func(t tx, limit int) (pages int, err error) {
		// The pragma frees one page for each row that is read.
		r, err := t.(*sqliteTx).tx.Query(`PRAGMA incremental_vacuum`)
		if err != nil {
			return 0, err
		}
		defer r.Close()
		for pages < limit && r.Next() {
			pages++
		}
		return pages, r.Err()
	})
	if err != nil {
		return err
	}
	return f.log.empty(ctx)
}

func (f *sqliteFile) size(context.Context) (int64, error) {
	return sizeOf(f.file) + sizeOf(f.file+"-wal"), nil
}

func (f *sqliteFile) String() string { return f.file }

func (f *sqliteFile) close() error {
	return errors.Join(f.log.close(), f.reader.db.Close(), f.writer.db.Close())
}
