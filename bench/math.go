package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/assay/assay"
)

// mathVerify runs assay and Math-Verify on the same files, in CPU time.
func mathVerify(s *session) error {
	s.row("set\tMath-Verify\tassay\tspeed-up\tright: Math-Verify\tright: assay\t")
	var version string
	for _, set := range []struct {
		name   string
		target float64
	}{{"gsm8k-rollouts", 20}, {"math-rollouts", 20}, {"math-hard-pairs", 100}} {
		path, err := referenceFile(set.name, "cases.jsonl")
		if err != nil {
			return err
		}
		groups, err := readLines[assay.Group](path)
		if err != nil {
			return err
		}
		responses := 0
		for _, g := range groups {
			responses += len(g.Rollouts)
		}
		var peer, ours measurement
		if peer, version, err = s.timePeer(path); err != nil {
			return fmt.Errorf("%w\ninstall the peer with: pip install -r bench/requirements.txt", err)
		}
		if ours, err = s.timeAssay(path, responses); err != nil {
			return err
		}
		ratio := peer.perPass.Seconds() / ours.perPass.Seconds()
		each := func(m measurement) string { return fmt.Sprintf("%.1f µs", m.perPass.Seconds()*1e6/float64(responses)) }
		s.row("%s\t%s\t%s\t%.0f×\t%s\t%s\t%s", set.name, each(peer), each(ours), ratio,
			agreement(groups, peer.results), agreement(groups, ours.results), s.verdict(ratio >= set.target, fmt.Sprintf("%v×", set.target)))
	}
	s.row("CPU time per response, reading and writing included. Math-Verify %s.", version)
	return nil
}

// A measurement is the CPU time for one pass over a set, and its results.
type measurement struct {
	perPass time.Duration
	results []assay.Result
}

func (s *session) timePeer(path string) (m measurement, version string, err error) {
	output := filepath.Join(s.dir, "peer.jsonl")
	stdout, err := execute(exec.Command(cmp.Or(os.Getenv("PYTHON"), "python3"), "bench/math_peer.py", path, output))
	if err != nil {
		return m, "", err
	}
	var report struct {
		Version string
		Seconds float64
	}
	if err := json.Unmarshal(stdout, &report); err != nil {
		return m, "", err
	}
	m.perPass = time.Duration(report.Seconds * float64(time.Second))
	m.results, err = readLines[assay.Result](output)
	return m, report.Version, err
}

// timeAssay scores the set repeated to some 200,000 responses, beside which
// the process's start-up is nothing. No result is cached.
func (s *session) timeAssay(path string, responses int) (m measurement, err error) {
	set, err := os.ReadFile(path)
	if err != nil {
		return m, err
	}
	copies := 200_000 / responses
	input, output := filepath.Join(s.dir, "repeated.jsonl"), filepath.Join(s.dir, "scores.jsonl")
	if err := os.WriteFile(input, bytes.Repeat(set, copies), 0o666); err != nil {
		return m, err
	}
	var times []time.Duration
	for range 3 {
		u, err := s.score(input, "math", "none", output)
		if err != nil {
			return m, err
		}
		times = append(times, u.CPU/time.Duration(copies))
	}
	m.perPass = median(times)
	m.results, err = readLines[assay.Result](output)
	return m, err
}

// agreement compares results with the labels of the rows that are not disputed.
func agreement(groups []assay.Group, results []assay.Result) string {
	var right, total, falsePositives int
	for i, g := range groups {
		if g.Fields["disputed"] == true {
			continue
		}
		for j, label := range g.Fields["expected"].([]any) {
			reward := results[i].Rollouts[j].Reward
			if paid := reward != nil && *reward > 0; paid == label {
				right++
			} else if paid {
				falsePositives++
			}
			total++
		}
	}
	return fmt.Sprintf("%d/%d, %d false +", right, total, falsePositives)
}

func readLines[T any](path string) ([]T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var values []T
	for line := range bytes.Lines(data) {
		var v T
		if err := json.Unmarshal(line, &v); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		values = append(values, v)
	}
	return values, nil
}
