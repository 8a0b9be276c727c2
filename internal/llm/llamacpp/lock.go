package llamacpp

import (
	"context"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// lock takes a lock between processes, which the system releases if its holder
// dies. It calls waiting if that takes long.
func lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	type result struct {
		unlock func()
		err    error
	}
	taken := make(chan result)
	go func() {
		unlock, err := lockedfile.MutexAt(path).Lock()
		select {
		case taken <- result{unlock, err}:
		case <-ctx.Done():
			if err == nil {
				unlock()
			}
		}
	}()
	for slow := time.After(time.Second); ; {
		select {
		case r := <-taken:
			return r.unlock, r.err
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-slow:
			waiting()
		}
	}
}
