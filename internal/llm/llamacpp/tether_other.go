//go:build !linux

package llamacpp

import "os/exec"

// tether does nothing where there is no parent-death signal. The command stays
// in our process group, so it ends with Ctrl-C or with the terminal.
func tether(*exec.Cmd) {}
