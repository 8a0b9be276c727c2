package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// prepareCache compiles the statements that every model call runs.
func (s *Store) prepareCache() (err error) {
	if s.selectReply, err = s.reader.Prepare(`SELECT reply FROM calls WHERE key = $1`); err != nil {
		return err
	}
	s.upsertReply, err = s.writer.Prepare(`
		INSERT INTO calls (key, reply, created) VALUES ($1, $2, $3)
		ON CONFLICT (key) DO UPDATE SET reply = excluded.reply, created = excluded.created`)
	return err
}

// Get returns the reply cached under a key, and whether there is one.
func (s *Store) Get(ctx context.Context, key [32]byte) ([]byte, bool, error) {
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	// Watching the context would take goroutines that cost more than the query.
	var reply []byte
	err := s.selectReply.QueryRow(key[:]).Scan(&reply)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, false, nil
	}
	return reply, err == nil, explain(s.path, err)
}

type cachedReply struct {
	key   [32]byte
	reply []byte
}

// Put caches a reply under a key, in place of any earlier one, and returns once
// it is committed. The reply is paid for, so cancelling ctx does not stop that.
//
// Puts that arrive during a commit share the next one.
func (s *Store) Put(ctx context.Context, key [32]byte, reply []byte) error {
	if reply == nil {
		reply = []byte{} // nil would be NULL
	}
	return explain(s.path, s.replies.add(ctx, cachedReply{key, reply}))
}

func (s *Store) commitReplies(replies []cachedReply) error {
	return s.write(context.Background(), func(tx *tx) error {
		upsert, now := tx.Stmt(s.upsertReply), time.Now().UnixMilli()
		for _, r := range replies {
			if _, err := upsert.Exec(r.key[:], r.reply, now); err != nil {
				return err
			}
		}
		return nil
	})
}
