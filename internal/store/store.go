// Package store keeps runs, their results and the cache of model replies: in
// one SQLite file, which the processes of a machine can share, or in a
// PostgreSQL database, which many machines can.
//
// An operation waits up to a minute for a file that is locked or a server that
// is away, unless its context ends first.
package store

import (
	"context"
	"io/fs"
)

// A Store is an open store. It is safe for concurrent use.
type Store struct {
	db     database
	health health

	replies  batcher[cachedReply]
	requests batcher[*Request]
	abandon  context.CancelFunc // ends the batches that are still waiting
}

// Open opens the store at a location, creating or upgrading it as needed.
//
// The location is a postgres:// or postgresql:// URL; or a file, if it exists
// as one or ends in .db, .sqlite or .sqlite3; or else a folder that holds
// assay.db. A store that is damaged, from a newer version or another program's
// is refused and left as it was. Open does not wait for an absent server.
func Open(ctx context.Context, location string) (*Store, error) { return open(ctx, location, true) }

// OpenExisting is like [Open], but creates nothing. If there is no store, the
// error wraps [fs.ErrNotExist].
func OpenExisting(ctx context.Context, location string) (*Store, error) {
	return open(ctx, location, false)
}

func open(ctx context.Context, location string, create bool) (*Store, error) {
	db, err := choose(location)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db}
	version, err := db.inspect(ctx, create)
	switch {
	case err != nil:
	case version == 0 && !create:
		err = fs.ErrNotExist
	case version < len(migrations):
		err = s.db.migrate(ctx, migrations)
	}
	if err != nil {
		_ = s.db.close()
		return nil, s.explain(err)
	}
	life, abandon := context.WithCancel(context.Background())
	s.abandon = abandon
	s.replies.commit, s.replies.life = s.commitReplies, life
	s.requests.commit, s.requests.life = s.commitRequests, life
	return s, nil
}

// String says where the store is. It holds no password.
func (s *Store) String() string { return s.db.String() }

// Close releases the store. A run that is not finished stays [Unfinished].
func (s *Store) Close() error {
	s.abandon()
	return s.explain(s.db.close())
}
