package store

import (
	"bytes"
	"context"
	"slices"
	"time"
)

// Get returns the reply cached under a key, and whether there is one.
func (s *Store) Get(ctx context.Context, key [32]byte) (reply []byte, found bool, err error) {
	err = s.db.read(ctx, `SELECT reply FROM calls WHERE key = $1`, []any{key[:]}, func(r rows) error {
		if found = r.Next(); !found {
			return nil
		}
		return r.Scan(&reply)
	})
	if err != nil || !found {
		return nil, false, s.explain(err)
	}
	return reply, true, nil
}

type cachedReply struct{ key, reply []byte }

// Put caches a reply under a key, in place of any earlier one, and returns once
// it is committed. The reply is paid for, so cancelling ctx does not stop that,
// though it ends a long wait for it.
//
// Puts that arrive during a commit share the next one.
func (s *Store) Put(ctx context.Context, key [32]byte, reply []byte) error {
	if reply == nil {
		reply = []byte{} // nil would be NULL
	}
	return s.explain(s.health.noting(s.replies.add(ctx, cachedReply{key[:], reply})))
}

// commitReplies writes a batch in the order of its keys, so that replicas cannot deadlock.
func (s *Store) commitReplies(ctx context.Context, replies []cachedReply) error {
	slices.SortStableFunc(replies, func(a, b cachedReply) int { return bytes.Compare(a.key, b.key) })
	upsert := statement{query: `
		INSERT INTO calls (key, reply, created) VALUES ($1, $2, $3)
		ON CONFLICT (key) DO UPDATE SET reply = excluded.reply, created = excluded.created`}
	now := time.Now().UnixMilli()
	for _, r := range replies {
		upsert.args = append(upsert.args, []any{r.key, r.reply, now})
	}
	return s.db.writeEach(ctx, upsert)
}
