package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// execute runs a command, and returns its standard output.
func execute(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return stdout, nil
}

// usage is what a finished process consumed.
type usage struct {
	CPU, Wall time.Duration
	PeakBytes int64
	// Incomplete says that it finished with something missing or rejected.
	Incomplete bool
}

// measureFlag makes this program a launcher that prints its child's usage.
const measureFlag = "-measure"

// measured runs a command through the launcher. On Linux a child's peak
// memory starts at its parent's, so the parent has to be small.
func measured(command ...string) (u usage, err error) {
	self, err := os.Executable()
	if err != nil {
		return u, err
	}
	report, err := execute(exec.Command(self, append([]string{measureFlag}, command...)...))
	if err != nil {
		return u, err
	}
	err = json.Unmarshal(report, &u)
	return u, err
}

func measure(command []string) (exitCode int) {
	cmd, start := exec.Command(command[0], command[1:]...), time.Now()
	_, err := execute(cmd)
	// Exit code 3 is a finished run with missing scores, which a benchmark counts itself.
	if state := cmd.ProcessState; err == nil || state != nil && state.ExitCode() == 3 {
		err = json.NewEncoder(os.Stdout).Encode(usage{state.UserTime() + state.SystemTime(), time.Since(start), peakBytes(state), err != nil})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
