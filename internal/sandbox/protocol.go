package sandbox

import (
	_ "embed" // for the supervisor
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/settings"
)

// Every back end runs the same supervisor. It exchanges frames, each eight
// hexadecimal digits of length and then the bytes:
//
//	to it:    setup, each file's contents; then for each step its header, and
//	          the source and input of the peer and of the program
//	from it:  "ready"; then for each step "EXIT LIMIT", stdout and stderr,
//	          and for each file to fetch "+" and its contents, or an empty frame
//
//go:embed supervisor.py
var supervisor string

// A setup tells the supervisor how to confine a job.
type setup struct {
	Files     []string       `json:"files"`
	Preload   []string       `json:"preload"`
	Halt      bool           `json:"halt"`
	Memory    settings.Bytes `json:"memory"`
	Processes int            `json:"processes"`
	// Tasks is RLIMIT_NPROC, which holds a fork bomb until the supervisor sees it.
	Tasks int `json:"tasks"`
	// User is the ID to change to, or 0.
	User int `json:"user"`
	// Alone says that the supervisor has a process namespace to itself.
	Alone bool `json:"alone"`
	// Folder is to be removed at the end, even if we have been killed.
	Folder string `json:"folder"`
	// Landlock says that descriptor 3 is a ruleset for each step.
	Landlock bool `json:"landlock"`
	// Filter is a seccomp program for the supervisor, in hexadecimal. Under
	// Landlock each step adds one of the other two.
	Filter      string `json:"filter"`
	StepFilter  string `json:"step_filter"`
	BuildFilter string `json:"build_filter"`
}

func (c *Config) setup(job *Job) setup {
	return setup{
		Files: slices.Sorted(maps.Keys(job.Files)), Preload: job.Preload, Halt: job.Halt,
		Memory: c.Memory, Processes: c.Processes, Tasks: c.Processes + 8,
	}
}

func (s setup) append(b []byte, job *Job) []byte {
	b = appendFields(b, s)
	for _, name := range s.Files {
		b = appendFrame(b, job.Files[name])
	}
	return b
}

// fileLimit returns the most that a step may write to one stream or file.
func (c *Config) fileLimit(step *Step) settings.Bytes {
	if step.Builds {
		return max(c.Output, folderSize)
	}
	return c.Output
}

func (c *Config) appendStep(b []byte, step *Step) []byte {
	describe := func(p *Program) any {
		if p == nil {
			return nil
		}
		return map[string]any{"command": p.Command, "name": p.Name}
	}
	b = appendFields(b, map[string]any{
		"program": describe(&step.Program), "peer": describe(step.Peer),
		"timeout": step.Timeout.Seconds(), "builds": step.Builds, "output": c.fileLimit(step), "fetch": step.Fetch,
	})
	for _, p := range []*Program{step.Peer, &step.Program} {
		if p != nil {
			b = appendFrame(appendFrame(b, p.Python), p.Stdin)
		}
	}
	return b
}

func appendFrame(b []byte, data string) []byte {
	return append(fmt.Appendf(b, "%08x", len(data)), data...)
}

func appendFields(b []byte, fields any) []byte {
	text, _ := json.Marshal(fields) // strings, numbers and lists of them
	return appendFrame(b, string(text))
}

var errGarbled = errors.New("the supervisor's report is garbled")

func readFrame(r io.Reader, limit settings.Bytes) (string, error) {
	var header [8]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return "", err
	}
	size, err := strconv.ParseUint(string(header[:]), 16, 32)
	if err != nil || size > uint64(max(limit, 4096)) {
		return "", errGarbled
	}
	data := make([]byte, size)
	_, err = io.ReadFull(r, data)
	return string(data), err
}

func readReady(r io.Reader) error {
	word, err := readFrame(r, 0)
	if err == nil && word != "ready" {
		return errGarbled
	}
	return err
}

func readOutcome(r io.Reader, limit settings.Bytes, fetch ...string) (Outcome, error) {
	var frames [3]string
	for i := range frames {
		var err error
		if frames[i], err = readFrame(r, limit); err != nil {
			return Outcome{}, err
		}
	}
	status, passed, _ := strings.Cut(frames[0], " ")
	exit, err := strconv.Atoi(status)
	if err != nil {
		return Outcome{}, errGarbled
	}
	o := Outcome{Exit: exit, Limit: passed, Stdout: frames[1], Stderr: frames[2]}
	if len(fetch) > 0 {
		o.Files = map[string]string{}
	}
	for _, name := range fetch {
		frame, err := readFrame(r, limit+1)
		if err != nil {
			return Outcome{}, err
		}
		if contents, found := strings.CutPrefix(frame, "+"); found {
			o.Files[name] = contents
		}
	}
	return o, nil
}

// relay yields an outcome for each step that the supervisor runs. It calls
// send before each, and lost for what to make of a report that breaks off.
func (c *Config) relay(job *Job, report io.Reader, send func(*Step), lost func(begun bool) (Outcome, error), yield func(Outcome, error) bool) {
	if readReady(report) != nil {
		yield(lost(false))
		return
	}
	for i := range job.Steps {
		step := &job.Steps[i]
		send(step)
		outcome, err := readOutcome(report, c.fileLimit(step), step.Fetch...)
		if err != nil {
			yield(lost(true))
			return
		}
		if !yield(outcome, nil) || !outcome.OK() && (job.Halt || step.Builds) {
			return
		}
	}
}

// mutiny is the outcome of a step that killed its supervisor or spoilt its
// report, where nothing prevents that. A missing score would reward it.
var mutiny = Outcome{Exit: -9, Stderr: "the program stopped its supervisor"}
