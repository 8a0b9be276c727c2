//go:build !unix

package cli

import "os"

// claim has nothing to do where a file that is open cannot be removed.
func claim(*os.File) bool { return true }
