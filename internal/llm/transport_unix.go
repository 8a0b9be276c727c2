//go:build unix

package llm

import (
	"errors"
	"net"
	"syscall"
)

// isQuiet reports whether the server has neither written to an idle connection nor closed it.
func isQuiet(c net.Conn) (quiet bool) {
	raw, err := c.(syscall.Conn).SyscallConn()
	if err != nil {
		return false
	}
	err = raw.Read(func(fd uintptr) (done bool) {
		_, err := syscall.Read(int(fd), make([]byte, 1))
		quiet = errors.Is(err, syscall.EAGAIN)
		return true
	})
	return quiet && err == nil
}
