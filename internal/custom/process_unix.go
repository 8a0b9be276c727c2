//go:build unix

package custom

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives a worker a session of its own. It then misses the Ctrl-C that
// is ours to handle, cannot read the terminal, and shares a group with its children.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// killTree kills a running worker and its children.
func killTree(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// killOrphans kills the children of a worker that has ended.
func killOrphans(p *os.Process) { killTree(p) }
