package store

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
)

// probeBytes is how much a store must take before it counts as writable again.
const probeBytes = 1 << 20

// health remembers that a write failed, since a full disk still answers reads.
type health struct {
	doubted atomic.Bool
	probing sync.Mutex
}

// noting passes a write's error through.
func (h *health) noting(err error) error {
	if err != nil {
		h.doubted.Store(true)
	}
	return err
}

// Ping reports whether the store can be used now. It does not wait for one that
// is away. After a failed [Store.Put] or [Store.Record] it also tries a write,
// until one succeeds: a replica that is out of service gets no other.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.db.ping(ctx); err != nil || !s.health.doubted.Load() {
		return s.explain(err)
	}
	s.health.probing.Lock()
	defer s.health.probing.Unlock()
	if !s.health.doubted.Load() {
		return nil
	}
	err := s.probe(ctx)
	s.health.doubted.Store(err != nil)
	return s.explain(err)
}

// probe caches a reply under a key that no request has, and removes it.
func (s *Store) probe(ctx context.Context) error {
	filler := cachedReply{key: []byte("probe"), reply: make([]byte, probeBytes)}
	rand.Read(filler.reply) // PostgreSQL would compress zeros
	if err := s.commitReplies(ctx, []cachedReply{filler}); err != nil {
		return err
	}
	return s.db.write(ctx, func(t tx) error {
		_, err := t.exec(`DELETE FROM calls WHERE key = $1`, filler.key)
		return err
	})
}
