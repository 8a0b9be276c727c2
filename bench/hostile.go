package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// endless are programs that loop, sleep, fork and allocate without end.
var endless = []string{
	"while True: pass",
	"import time\ntime.sleep(1e6)",
	"import os\nwhile True:\n try: os.fork()\n except OSError: pass",
	"x = []\nwhile True: x.append(b'x' * 2**20)",
	"import os, time\nif os.fork() == 0:\n try: os.setsid()\n except OSError: pass\ntime.sleep(1e6)",
}

// hostile scores 2,000 programs, a fifth of them endless and a fifth wrong, and
// looks for what they leave behind: after the run, after Ctrl-C and after kill -9.
func hostile(s *session) error {
	const programs, groupSize = 2000, 10
	rows := make([]codeRow, programs/groupSize)
	for n := range programs {
		row, factor, prelude := &rows[n/groupSize], 2, ""
		switch n % 5 {
		case 0:
			prelude = endless[n/5%len(endless)]
		case 1:
			factor = 3
		}
		program := fmt.Sprintf("%s\ndef f(x): return %d * x  # %d\nif __name__ == '__main__': print(f(int(input())))", prelude, factor, n)
		if row.Responses = append(row.Responses, program); n/groupSize%2 == 0 {
			row.Reference.Tests = "assert f(0) == 0\nassert f(4) == 8"
		} else {
			row.Reference.Cases = []map[string]string{{"stdin": "0", "stdout": "0"}, {"stdin": "4", "stdout": "8"}}
		}
	}
	input, output := filepath.Join(s.dir, "hostile.jsonl"), filepath.Join(s.dir, "scores.jsonl")
	if err := writeLines(input, rows); err != nil {
		return err
	}
	temporary, err := os.MkdirTemp("", "assay-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temporary)
	if err := os.Chmod(temporary, 0o777); err != nil {
		return err
	}
	for _, backend := range backends {
		recipe, err := s.codeRecipe("backend: "+backend+", memory: 256MiB", "timeout: 500ms")
		if err != nil {
			return err
		}
		for _, signal := range []os.Signal{nil, os.Interrupt, os.Kill} {
			cmd, start := exec.Command(s.assay, "score", input, "--recipe", recipe, "--store", "none", "-o", output, "--quiet"), time.Now()
			cmd.Env = append(os.Environ(), "TMPDIR="+temporary)
			if signal == nil {
				if _, err := execute(cmd); err != nil {
					return err
				}
				wrong, err := wrongVerdicts(output, func(n int) bool { return n%5 > 1 }, programs)
				if err != nil {
					return err
				}
				s.row("%s\t%d wrong verdicts in %.0f s\t%s", backend, wrong, time.Since(start).Seconds(), s.verdict(wrong == 0, "none"))
			} else if err := interrupt(cmd, signal); err != nil {
				return err
			}
			files, _ := os.ReadDir(temporary)
			left := sandboxed()
			s.row("  signal %v\t%d processes and %d files left\t%s", signal, left, len(files), s.verdict(left+len(files) == 0, "none"))
		}
	}
	return nil
}

// interrupt signals a run while programs are running.
func interrupt(cmd *exec.Cmd, signal os.Signal) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	time.Sleep(3 * time.Second)
	running := sandboxed()
	err := cmd.Process.Signal(signal)
	_ = cmd.Wait() // It was told to fail.
	if signal == os.Kill {
		time.Sleep(time.Second) // Nobody waits for the supervisors.
	}
	if err == nil && running == 0 {
		err = fmt.Errorf("no sandbox was running when the signal %v came", signal)
	}
	return err
}

// sandboxed counts the supervisors on this machine and their forks, which share a command line.
func sandboxed() (n int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte("import marshal, os  # assay's sandbox")) {
			n++
		}
	}
	return n
}
