//go:build unix

package cli

import (
	"errors"
	"os"
	"syscall"
)

// claim marks an unfinished file as in use until it is closed or the process
// dies. It fails only if another has claimed it, since some mounts have no locks.
func claim(f *os.File) bool {
	return !errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
