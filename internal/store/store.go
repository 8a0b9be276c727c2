// Package store keeps runs, their results and the cache of model replies in
// one SQLite file, which the processes of a machine can share.
//
// The file is in write-ahead mode and is not synced at each commit. What is
// committed survives the death of the process; a power cut can lose the last
// commits, but leaves the file sound.
package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
)

// readers is how many queries run at once. Each takes microseconds, so more
// connections would only add page caches.
const readers = 2

// A Store is an open store. It is safe for concurrent use.
type Store struct {
	path string
	// The writer has one connection, so that goroutines queue for it here and
	// only other processes meet SQLite's lock.
	reader, writer           *sql.DB
	selectReply, upsertReply *sql.Stmt

	replies  batcher[cachedReply]
	requests batcher[*Request]
}

// Open opens the store at a location, creating or upgrading it as needed.
//
// The location is a file if it exists as one or ends in .db, .sqlite or
// .sqlite3, and otherwise a folder that holds assay.db. A file that is damaged,
// from a newer version or another program's is refused and left as it was.
func Open(ctx context.Context, location string) (*Store, error) {
	p, err := locate(location)
	if err != nil {
		return nil, err
	}
	version, err := inspect(ctx, p.file)
	if err == nil && version == 0 {
		err = p.create()
	}
	if err != nil {
		return nil, explain(p.file, err)
	}
	return open(ctx, p.file, version)
}

// OpenExisting is like [Open], but creates nothing. If there is no store, the
// error wraps [fs.ErrNotExist].
func OpenExisting(ctx context.Context, location string) (*Store, error) {
	p, err := locate(location)
	if err != nil {
		return nil, err
	}
	version, err := inspect(ctx, p.file)
	if err == nil && version == 0 {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, explain(p.file, err)
	}
	return open(ctx, p.file, version)
}

// open connects to a file that was found at the given version.
func open(ctx context.Context, path string, version int) (*Store, error) {
	s := &Store{
		path:   path,
		reader: connect(path, "rw", patience, readers),
		writer: connect(path, "rwc", lockWait, 1),
	}
	s.replies.commit, s.requests.commit = s.commitReplies, s.commitRequests
	var err error
	if version < len(migrations) {
		err = s.migrate(ctx, migrations)
	}
	if err == nil {
		err = whenUnlocked(ctx, s.prepareCache)
	}
	if err != nil {
		s.Close()
		return nil, explain(path, err)
	}
	return s, nil
}

// Close releases the store. A run that is not finished stays [Unfinished].
func (s *Store) Close() error {
	return explain(s.path, errors.Join(s.reader.Close(), s.writer.Close()))
}

// Ping reports whether the store can be reached now. It does not wait for it.
func (s *Store) Ping(ctx context.Context) error {
	return explain(s.path, s.reader.QueryRowContext(ctx, `SELECT count(*) FROM runs WHERE id = 0`).Scan(new(int)))
}
