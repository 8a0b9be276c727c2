package llm

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// Memo returns what compute gave the first time for this key, which must name
// all that the text depends on. A prompt built from it is then the same in
// every run, so its reply is found in the cache.
func (m *Model) Memo(ctx context.Context, key string, compute func() (string, error)) (string, error) {
	cache := m.opts.Cache
	if cache == nil || m.config.Cache == "off" {
		return compute()
	}
	hash := sha256.Sum256(fmt.Appendf(nil, "memo %s", key))
	if kept, found, err := m.lookUp(ctx, hash); found || err != nil {
		return string(kept), err
	}
	text, err := compute()
	if err != nil {
		return text, err
	}
	return text, cache.Put(ctx, hash, []byte(text))
}
