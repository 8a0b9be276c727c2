package custom

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// isolate keeps from a worker the Ctrl-C that is ours to handle.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// killTree kills a running worker and its children.
func killTree(p *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run()
	_ = p.Kill()
}

// killOrphans does nothing, as only a running process leads to its children.
func killOrphans(*os.Process) {}
