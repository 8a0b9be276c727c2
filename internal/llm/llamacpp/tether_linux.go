package llamacpp

import (
	"os/exec"
	"syscall"
)

// tether has the kernel kill the command when we die, however we die. In a
// process group of its own, it misses the Ctrl-C that is ours to handle, and
// cancelling it also reaches the children of a wrapper script.
func tether(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
