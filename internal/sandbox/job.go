package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Job is some steps that run in order, in one new folder.
type Job struct {
	// Files are written to the folder first, by slash path. They may hold any bytes.
	Files map[string]string
	// Preload names Python modules to import once for all the steps. They are
	// imported with less confinement, so a model must not choose them freely.
	Preload []string
	Steps   []Step
	// Halt ends the job after a step that does not succeed.
	Halt bool
}

// check refuses names that lead out of the folder, since the supervisor is less confined than a step.
func (j *Job) check() error {
	for _, name := range slices.Sorted(maps.Keys(j.Files)) {
		if !fs.ValidPath(name) || name == "." {
			return faultf("%q is no path inside the job's folder", name)
		}
	}
	for i := range j.Steps {
		for _, name := range j.Steps[i].Fetch {
			if !fs.ValidPath(name) || strings.Contains(name, "/") {
				return faultf("%q is no name of a file in the job's folder", name)
			}
		}
	}
	return nil
}

// A Step is one run of a program. Whatever it started is killed as it ends.
type Step struct {
	Program
	// Peer, if not nil, runs beside the program, and its output is dropped.
	// Each reads from the other on descriptor 3 and writes to it on 4. The peer
	// cannot see the program's source, input or memory.
	Peer *Program
	// Timeout bounds CPU time and sleep together. Waiting for a core is free.
	Timeout time.Duration
	// Builds marks a compiler, which may write large files and make them
	// executable. The job ends if it does not succeed.
	Builds bool
	// Fetch names files, directly in the folder, to bring back when the step has ended.
	Fetch []string
}

// A Program is a command, or else Python source.
type Program struct {
	Command []string
	// Python runs as the script Name, in a fork of a warm interpreter.
	Python, Name string
	Stdin        string
}

// An Outcome is how a step ended. All of it is the step's own doing.
type Outcome struct {
	// Exit is the exit status, or minus the signal that killed the program.
	Exit int
	// Limit is "time", "memory", "output" or "processes" if the step was stopped there.
	Limit string
	// Stderr holds its last 2 KiB, or a compiler's first.
	Stdout, Stderr string
	// Files holds those of Fetch that the step left as plain files. A link is not followed.
	Files map[string]string
}

// OK reports whether the program ended by itself with status 0.
func (o Outcome) OK() bool { return o.Exit == 0 && o.Limit == "" }

// String says how the step ended, in a few words.
func (o Outcome) String() string {
	switch {
	case o.Limit != "":
		return "over the limit on " + o.Limit
	case o.Exit < 0:
		return fmt.Sprintf("ended by signal %d (%v)", -o.Exit, syscall.Signal(-o.Exit))
	}
	return fmt.Sprintf("exit status %d", o.Exit)
}

// A Fault is a job that the sandbox failed to run, through no doing of the job's.
type Fault struct{ Detail string }

func (f *Fault) Error() string { return "sandbox fault: " + f.Detail }

func faultf(format string, args ...any) error { return &Fault{fmt.Sprintf(format, args...)} }
