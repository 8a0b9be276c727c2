package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const groupSize = 8

// scale scores 100,000 and a million rollouts under whitened GD²PO, as one
// group a row and as one rollout a row with the ids out of order. The store is on.
func scale(s *session) error {
	input, output := filepath.Join(s.dir, "scale.jsonl"), filepath.Join(s.dir, "scores.jsonl")
	s.row("layout\t100,000\t1,000,000\tratio\tpeak memory\t")
	for _, layout := range []struct {
		name  string
		write func(io.Writer, int)
	}{{"a group a row", writeGroups}, {"a rollout a row, unsorted", writeScattered}} {
		var runs []usage
		for _, rollouts := range []int{100_000, 1_000_000} {
			f, err := os.Create(input)
			if err != nil {
				return err
			}
			w := bufio.NewWriter(f)
			layout.write(w, rollouts)
			if err := errors.Join(w.Flush(), f.Close()); err != nil {
				return err
			}
			u, err := s.scoreThrice(input, output)
			if err != nil {
				return err
			}
			runs = append(runs, u)
		}
		small, large := runs[0], runs[1]
		ratio := large.Wall.Seconds() / small.Wall.Seconds()
		s.row("%s\t%.2f s\t%.2f s\t%.1f\t%d MB\t%s", layout.name, small.Wall.Seconds(), large.Wall.Seconds(), ratio, large.PeakBytes/1e6,
			s.verdict(0 < large.PeakBytes && large.PeakBytes < 200e6 && ratio <= 12, "200 MB, a ratio of at most 12"))
	}
	return nil
}

// scoreThrice returns the median time and the highest peak of three runs, each on a new store.
func (s *session) scoreThrice(input, output string) (u usage, err error) {
	store := filepath.Join(s.dir, "scale")
	var times []time.Duration
	for range 3 {
		run, err := s.score(input, "math-concise", store, output)
		if err := errors.Join(err, os.RemoveAll(store)); err != nil {
			return u, err
		}
		times, u.PeakBytes = append(times, run.Wall), max(u.PeakBytes, run.PeakBytes)
	}
	u.Wall = median(times)
	return u, nil
}

// response returns some 400 bytes that are right about half the time.
func response(rng *rand.Rand, group int) string {
	return fmt.Sprintf(`"%sSo the total is \\boxed{%d}."`, strings.Repeat("Carry the sum on to the next line. ", 2+rng.IntN(18)), group+rng.IntN(2))
}

func writeGroups(w io.Writer, rollouts int) {
	rng := rand.New(rand.NewPCG(1, 1))
	for group := range rollouts / groupSize {
		responses := make([]string, groupSize)
		for i := range responses {
			responses[i] = response(rng, group)
		}
		fmt.Fprintf(w, `{"id":"q%d","reference":%[1]d,"responses":[%s]}`+"\n", group, strings.Join(responses, ","))
	}
}

func writeScattered(w io.Writer, rollouts int) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, i := range rng.Perm(rollouts) {
		fmt.Fprintf(w, `{"id":"q%d","reference":%[1]d,"response":%s}`+"\n", i/groupSize, response(rng, i/groupSize))
	}
}
