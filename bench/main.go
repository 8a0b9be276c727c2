// Command bench measures assay against its targets, beside a peer where there
// is one. Run it from the repository's root:
//
//	go run ./bench NAME...
//
// It exits with 1 if a target is missed. docs/benchmarks.md has the method and
// the current figures.
package main

import (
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
	"math":         mathVerify,
	"slowest":      slowestAnswers,
	"estimators":   estimators,
	"scale":        scale,
	"client":       client,
	"judgebench":   judgeBench,
	"bandit":       bandit,
	"weights":      weights,
	"charts":       charts,
	"reading":      readingCheck,
	"selfplay":     selfPlay,
	"ring":         ring,
	"instructions": instructionSpeed,
	"cases":        stdinCases,
	"serve":        serve,
	"hostile":      hostile,
	"synth":        synthesis,
	"viewer":       viewerPages,
	"search":       searchMillion,
	"steprubrics":  stepRubrics,
	"stress":       stress,
	"nextquery":    nextQuery,
}

func main() {
	names := os.Args[1:]
	if len(names) > 1 && names[0] == measureFlag {
		os.Exit(measure(names[1:]))
	}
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

// score runs the real command, from reading the input to writing the output.
func (s *session) score(input, recipe, store, output string) (usage, error) {
	return measured(s.assay, "score", input, "--recipe", recipe, "--store", store, "-o", output, "--quiet")
}

// referenceFile returns the path of a file in one of the reference data sets.
func referenceFile(set, name string) (string, error) {
	dir := os.Getenv("ASSAY_REFERENCE_DIR")
	if dir == "" {
		return "", errors.New("set ASSAY_REFERENCE_DIR to the folder of reference data")
	}
	return filepath.Join(dir, "data", set, name), nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
