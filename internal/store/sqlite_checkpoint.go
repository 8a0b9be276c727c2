package store

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"
)

// foldDelay is how long commits gather in the log before it is folded.
const foldDelay = 300 * time.Millisecond

// A checkpointer folds the write-ahead log into the file in the background.
// Left to SQLite, that copy and its sync would hold up the commit that fills the log.
type checkpointer struct {
	db   *sql.DB
	due  atomic.Bool
	busy sync.Mutex // held during a checkpoint
}

func (c *checkpointer) soon() {
	if c.due.Swap(true) {
		return
	}
	time.AfterFunc(foldDelay, func() {
		defer c.due.Store(false)
		c.busy.Lock()
		defer c.busy.Unlock()
		// After a failure the commits are still in the log, for SQLite's own checkpoint.
		_, _ = c.db.Exec(`PRAGMA wal_checkpoint(PASSIVE)`)
	})
}

// empty folds the log now, and gives its space back. If other processes are in
// the way, that is left to their next checkpoint.
func (c *checkpointer) empty(ctx context.Context) error {
	c.busy.Lock()
	defer c.busy.Unlock()
	_, err := c.db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}

func (c *checkpointer) close() error {
	c.busy.Lock()
	defer c.busy.Unlock()
	return c.db.Close()
}
