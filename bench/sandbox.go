package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/sandbox"
)

var backends = []string{"bubblewrap", "landlock"}

func writeLines[T any](path string, rows []T) error {
	var b bytes.Buffer
	for _, row := range rows {
		if err := json.NewEncoder(&b).Encode(row); err != nil {
			return err
		}
	}
	return os.WriteFile(path, b.Bytes(), 0o666)
}

type codeRow struct {
	Reference struct {
		Cases []map[string]string `json:"cases,omitempty"`
		Tests string              `json:"tests,omitempty"`
	} `json:"reference"`
	Responses []string `json:"responses"`
}

// stdinCases times the right programs of code-stdio, 20 cases each, one program
// at a time, beside a new unconfined interpreter for each case.
func stdinCases(s *session) error {
	const copies, rounds = 20, 3
	path, err := referenceFile("code-stdio", "cases.jsonl")
	if err != nil {
		return err
	}
	problems, err := readLines[codeRow](path)
	if err != nil {
		return err
	}
	// The interpreter itself, so that the peer does not pay for a launcher in front of it.
	found, err := execute(exec.Command(sandbox.Interpreter(""), "-c", "import sys; print(sys.executable)"))
	if err != nil {
		return err
	}
	var rows []codeRow
	for i := range copies * len(problems) {
		row := problems[i%len(problems)]
		row.Responses = row.Responses[:1]
		rows = append(rows, row)
	}
	input, output := filepath.Join(s.dir, "programs.jsonl"), filepath.Join(s.dir, "scores.jsonl")
	if err := writeLines(input, rows); err != nil {
		return err
	}
	times := map[string][]time.Duration{}
	for range rounds {
		peer, err := freshInterpreters(strings.TrimSpace(string(found)), filepath.Join(s.dir, "main.py"), problems)
		if err != nil {
			return err
		}
		times["peer"] = append(times["peer"], peer)
		for _, backend := range backends {
			recipe, err := s.codeRecipe("backend: "+backend+", concurrency: 1", "")
			if err != nil {
				return err
			}
			u, err := s.score(input, recipe, "none", output)
			if err != nil {
				return err
			}
			if wrong, err := wrongVerdicts(output, func(int) bool { return true }, len(rows)); err != nil || wrong > 0 {
				return cmp.Or(err, fmt.Errorf("%d right programs failed under %s", wrong, backend))
			}
			times[backend] = append(times[backend], u.Wall/time.Duration(len(rows)))
		}
	}
	peer := median(times["peer"])
	s.row("a new interpreter for each case\t%v a response", peer.Round(time.Millisecond))
	for _, backend := range backends {
		share := float64(median(times[backend])) / float64(peer)
		s.row("%s\t%v a response\t%.2f of that\t%s", backend, median(times[backend]).Round(time.Millisecond), share, s.verdict(share <= 1.0/3, "at most a third"))
	}
	return nil
}

// freshInterpreters returns the mean time for a problem's first response.
func freshInterpreters(python, script string, problems []codeRow) (time.Duration, error) {
	start := time.Now()
	for _, p := range problems {
		program := strings.TrimSuffix(strings.TrimPrefix(p.Responses[0], "```python"), "```")
		if err := os.WriteFile(script, []byte(program), 0o666); err != nil {
			return 0, err
		}
		for _, c := range p.Reference.Cases {
			cmd := exec.Command(python, script)
			cmd.Stdin = strings.NewReader(c["stdin"])
			if _, err := execute(cmd); err != nil {
				return 0, err
			}
		}
	}
	return time.Since(start) / time.Duration(len(problems)), nil
}

func (s *session) codeRecipe(sandboxKeys, codeKeys string) (string, error) {
	path := filepath.Join(s.dir, "code.yaml")
	return path, os.WriteFile(path, fmt.Appendf(nil, "sandbox: {%s}\nrewards: {correct: {type: code, %s}}\n", sandboxKeys, codeKeys), 0o666)
}

// wrongVerdicts counts the rollouts, of so many, whose reward is absent or is not what right says.
func wrongVerdicts(output string, right func(rollout int) bool, rollouts int) (int, error) {
	results, err := readLines[assay.Result](output)
	n, agreed := 0, 0
	for _, result := range results {
		for _, r := range result.Rollouts {
			if r.Reward != nil && (*r.Reward == 1) == right(n) {
				agreed++
			}
			n++
		}
	}
	return rollouts - agreed, err
}
