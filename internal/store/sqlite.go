package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// patience is how long another process may keep the store locked.
	patience = time.Minute
	// lockWait is how long SQLite waits for the write lock before we ask again.
	// Left to itself it backs off to ten tries a second, and a busy neighbour
	// would starve it.
	lockWait = 10 * time.Millisecond
)

// connect returns a pool of connections to a file, in one of SQLite's modes: ro, rw or rwc.
func connect(path, mode string, wait time.Duration, connections int) *sql.DB {
	options := url.Values{
		"mode": {mode},
		// A transaction that began by reading could not wait its turn to write.
		"_txlock": {"immediate"},
		"_pragma": {
			fmt.Sprintf("busy_timeout(%d)", wait.Milliseconds()),
			"synchronous(NORMAL)",
			"cache_size(-1024)",            // KiB
			"journal_size_limit(16777216)", // shrinks the log after a burst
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

// write runs change in a transaction, which waits for other processes' turns.
// change may be called again, after its work is rolled back.
func (s *Store) write(ctx context.Context, change func(*tx) error) error {
	return whenUnlocked(ctx, func() error {
		t, err := s.writer.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := change(&tx{t}); err != nil {
			_ = t.Rollback() // a full disk has rolled it back already
			return err
		}
		return t.Commit()
	})
}

// whenUnlocked repeats try for as long as another process has the store locked,
// up to [patience].
func whenUnlocked(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(patience); ; {
		if err := try(); resultCode(err) != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
		// Where waiting could deadlock, SQLite fails at once.
		if err := pause(ctx, time.Millisecond); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// resultCode returns SQLite's primary code for an error, or 0 if it is not SQLite's.
func resultCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
