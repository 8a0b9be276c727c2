package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/assay/assay"
)

// A labelledPair is a row of JudgeBench.
type labelledPair struct{ Prompt, Chosen, Rejected string }

func (p labelledPair) size() int { return len(p.Prompt) + len(p.Chosen) + len(p.Rejected) }

func readJudgeBench() (pairs []labelledPair, err error) {
	for _, name := range []string{"gpt.jsonl", "claude.jsonl"} {
		path, err := referenceFile("judgebench", name)
		if err != nil {
			return nil, err
		}
		some, err := readLines[labelledPair](path)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, some...)
	}
	return pairs, nil
}

// writePairs writes each pair as a group whose first response is the right one.
// The copies differ in their prompts, so that no call serves for two.
func writePairs(path string, pairs []labelledPair, groups int) error {
	rows := make([]map[string]any, groups)
	for i := range rows {
		p := pairs[i%len(pairs)]
		if i >= len(pairs) {
			p.Prompt += fmt.Sprintf(" (%d)", i)
		}
		rows[i] = map[string]any{"prompt": p.Prompt, "responses": []string{p.Chosen, p.Rejected}}
	}
	return writeLines(path, rows)
}

// judgeBench has the model in $GGUF judge $PAIRS pairs, 8 by default, in both
// orders. They are drawn with a fixed seed from the shorter half of the set,
// since a CPU reads some tens of tokens a second.
func judgeBench(s *session) error {
	gguf, err := filepath.Abs(os.Getenv("GGUF"))
	count, countErr := strconv.Atoi(cmp.Or(os.Getenv("PAIRS"), "8"))
	if err != nil || countErr != nil || os.Getenv("GGUF") == "" {
		return errors.New("set GGUF to a model file, and PAIRS, if at all, to a number")
	}
	pairs, err := readJudgeBench()
	if err != nil {
		return err
	}
	slices.SortStableFunc(pairs, func(a, b labelledPair) int { return a.size() - b.size() })
	pairs = pairs[:len(pairs)/2]
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	count = min(count, len(pairs))

	input := filepath.Join(s.dir, "pairs.jsonl")
	if err := writePairs(input, pairs, count); err != nil {
		return err
	}
	run, err := s.judge(input, fmt.Sprintf("{gguf: %q, gguf_args: [-t, 1], concurrency: 1, max_text: 100, timeout: 30m}", gguf))
	if err != nil {
		return err
	}
	var right, tied, missing int
	for _, result := range run.results {
		switch chosen, rejected := result.Rollouts[0].Reward, result.Rollouts[1].Reward; {
		case chosen == nil || rejected == nil:
			missing++
		case *chosen == *rejected:
			tied++
		case *chosen > *rejected:
			right++
		}
	}
	m := run.summary.Models[0]
	s.row("model\t%s", filepath.Base(gguf))
	s.row("valid verdicts\t%d of %d calls, after %d unusable or failed requests", m.Calls, m.Calls+m.Failed, m.Faults)
	s.row("pairs\t%d right, %d wrong, %d tied, %d missing, of %d", right, count-right-tied-missing, tied, missing, count)
	s.row("judge\t%s", run.summary.Rewards[0].Remark)
	s.row("time\t%.0f s", run.Wall.Seconds())
	return nil
}

// A judgedRun is a finished run of the default pairwise judge.
type judgedRun struct {
	usage
	results []assay.Result
	summary assay.Summary
}

// judge scores a file with a model's settings, on a new store.
func (s *session) judge(input, model string) (run judgedRun, err error) {
	dir, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		return run, err
	}
	recipe, store, output := filepath.Join(dir, "recipe.yaml"), filepath.Join(dir, "store"), filepath.Join(dir, "scores.jsonl")
	if err := os.WriteFile(recipe, []byte("models: {judge: "+model+"}\nrewards: {quality: {type: pairwise}}\n"), 0o666); err != nil {
		return run, err
	}
	if run.usage, err = s.score(input, recipe, store, output); err != nil {
		return run, err
	}
	listed, err := execute(exec.Command(s.assay, "runs", "--json", "--store", store))
	if err != nil {
		return run, err
	}
	var runs []struct{ Summary assay.Summary }
	if err := json.Unmarshal(listed, &runs); err != nil {
		return run, err
	}
	run.summary = runs[0].Summary
	run.results, err = readLines[assay.Result](output)
	return run, err
}
