// Command bench measures assay against its targets, beside a peer where there
// is one. Run it from the repository's root:
//
//	go run ./bench NAME...
//
// It exits with 1 if a target is missed. docs/benchmarks.md has the method and
// the current figures.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

var benchmarks = map[string]func(*session) error{
	"math":       mathVerify,
	"slowest":    slowestAnswers,
	"estimators": estimators,
	"scale":      scale,
	"bandit":     bandit,
	"ring":       ring,
}

func main() {
	names := os.Args[1:]
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return benchmarks[name] == nil }) {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench NAME..., from", strings.Join(slices.Sorted(maps.Keys(benchmarks)), ", "))
		os.Exit(2)
	}
	if err := run(names); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// A session is what benchmarks share: a scratch folder, the binary and the report.
type session struct {
	dir, assay string
	table      *tabwriter.Writer
	missed     int
}

func run(names []string) (err error) {
	s := &session{table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	if s.dir, err = os.MkdirTemp("", "assay-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)
	s.assay = filepath.Join(s.dir, "assay.exe")
	if _, err := execute(exec.Command("go", "build", "-o", s.assay, "./cmd/assay")); err != nil {
		return err
	}
	fmt.Printf("%s on %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range names {
		fmt.Printf("\n%s\n", name)
		if err := errors.Join(benchmarks[name](s), s.table.Flush()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if s.missed > 0 {
		return fmt.Errorf("%d targets missed", s.missed)
	}
	return nil
}

// row adds a line to the report, with tabs between its cells.
func (s *session) row(format string, args ...any) { fmt.Fprintf(s.table, format+"\n", args...) }

// verdict records whether a target was met, and says so.
func (s *session) verdict(met bool, target string) string {
	if met {
		return "met: " + target
	}
	s.missed++
	return "MISSED: " + target
}

// usage is what a finished process consumed.
type usage struct {
	cpu, wall time.Duration
	peakBytes int64
	stdout    []byte
}

func execute(cmd *exec.Cmd) (usage, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	return usage{state.UserTime() + state.SystemTime(), time.Since(start), peakBytes(state), stdout.Bytes()}, nil
}

// score runs the real command, from reading the input to writing the output.
func (s *session) score(input, recipe, output string) (usage, error) {
	return execute(exec.Command(s.assay, "score", input, "--recipe", recipe, "--store", "none", "-o", output, "--quiet"))
}

// referenceSet returns the path of a labelled set in the reference data.
func referenceSet(name string) (string, error) {
	dir := os.Getenv("ASSAY_REFERENCE_DIR")
	if dir == "" {
		return "", errors.New("set ASSAY_REFERENCE_DIR to the folder of reference data")
	}
	return filepath.Join(dir, "data", name, "cases.jsonl"), nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
