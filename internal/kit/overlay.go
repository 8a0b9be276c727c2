package kit

import (
	"context"
	"sync"

	"github.com/assay/assay/internal/llm"
)

// An overlay is a cache that keeps new replies to itself.
type overlay struct {
	under llm.Cache // may be nil
	added sync.Map
}

func (o *overlay) Get(ctx context.Context, key [32]byte) ([]byte, bool, error) {
	if reply, ok := o.added.Load(key); ok || o.under == nil {
		text, _ := reply.([]byte)
		return text, ok, nil
	}
	return o.under.Get(ctx, key)
}

func (o *overlay) Put(_ context.Context, key [32]byte, reply []byte) error {
	o.added.Store(key, reply)
	return nil
}
