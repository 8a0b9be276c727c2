//go:build !unix

package llm

import (
	"errors"
	"net"
	"os"
	"time"
)

// isQuiet reports whether the server has neither written to an idle connection
// nor closed it. Without a read that cannot block, that takes a moment.
func isQuiet(c net.Conn) bool {
	if c.SetReadDeadline(time.Now().Add(time.Millisecond)) != nil {
		return false
	}
	_, err := c.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded) && c.SetReadDeadline(time.Time{}) == nil
}
