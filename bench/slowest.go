package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
)

// costly returns answers made to be slow, by kind.
func costly() map[string][]string {
	box := func(answers ...string) []string {
		for i, answer := range answers {
			answers[i] = `\boxed{` + answer + `}`
		}
		return answers
	}
	// A rollout of 32,000 tokens is about 128 kB.
	loop := func(pieces ...string) []string {
		for i, piece := range pieces {
			pieces[i] = strings.Repeat(piece, 128<<10/len(piece))
		}
		return pieces
	}
	list := func(n int, format, separator string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i+2)
		}
		return strings.Join(items, separator)
	}
	return map[string][]string{
		"power towers": box(`9^{9^{9^{9^9}}}`, `2^{2^{2^{2^{2^2}}}}`, `e^{e^{e^{e^{e}}}}`, `x^{x^{x^{x^x}}}`, `(1+i)^{10^9}`, strings.Repeat("2^", 2000)+"2"),
		"factorials":   box(`(10^9)!`, `100000!`, `5000!`, `((9!)!)!`, `\frac{5000!}{4999!+1}`, `\binom{10^6}{5000}`, list(500, "4%03d!", "+")),
		"huge numbers": box(`10^{10^{10}}`, `3^{41000}/7^{23000}+5^{28000}/11^{18000}`, strings.Repeat("9", 8000), "1e9999", list(400, `\frac{1}{%d^{999}}`, "+")),
		"long formulas": box(list(600, `\sin %d`, "+"), list(1000, "%d", ","), list(400, "(%d,x)", `\cup`), strings.Repeat(`\pm1`, 1000),
			`\sum_{i=1}^{999}\sum_{j=1}^{999}\ln(ij)`, strings.Repeat("(", 4000)+"1"+strings.Repeat(")", 4000)),
		"128 kB loops": loop(`\boxed{`, `\boxed{1} or `, "The final answer is ", "$", `\(`, "1, ", "1+", "#### a\n", "（１²", "no "),
	}
}

// slowestAnswers finds the longest that one maths answer takes.
func slowestAnswers(s *session) error {
	e, err := engine.Load("math", engine.Options{})
	if err != nil {
		return err
	}
	report := func(name string, groups []*assay.Group) error {
		var slowest time.Duration
		for _, g := range groups {
			// The work is the same each time, so the least is the one that the machine did not disturb.
			times := make([]time.Duration, 3)
			for i := range times {
				start := time.Now()
				if _, err := e.Score(context.Background(), []*assay.Group{g}); err != nil {
					return err
				}
				times[i] = time.Since(start)
			}
			slowest = max(slowest, slices.Min(times))
		}
		s.row("%s\t%d\t%.2f ms\t%s", name, len(groups), slowest.Seconds()*1e3, s.verdict(slowest <= 50*time.Millisecond, "50 ms"))
		return nil
	}

	s.row("answers\tcount\tslowest\t")
	var labelled []*assay.Group
	for _, set := range []string{"gsm8k-rollouts", "math-rollouts", "math-equivalence", "math-hard-pairs", "math-golds", "field-cases"} {
		path, err := referenceFile(set, "cases.jsonl")
		if err != nil {
			return err
		}
		groups, err := readLines[assay.Group](path)
		if err != nil {
			return err
		}
		for _, g := range groups {
			for i := range g.Rollouts {
				labelled = append(labelled, &assay.Group{Prompt: g.Prompt, Reference: g.Reference, Rollouts: g.Rollouts[i : i+1]})
			}
		}
	}
	if err := report("labelled sets", labelled); err != nil {
		return err
	}
	kinds := costly()
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		var groups []*assay.Group
		for _, answer := range kinds[kind] {
			// Against itself respelled, both sides must be worked out.
			for _, reference := range []string{"12", `x^2 + \pi`, "[1, 2)", strings.Replace(answer, "{", "{0+", 1)} {
				groups = append(groups, &assay.Group{Reference: reference, Rollouts: []assay.Rollout{{Text: answer}}})
			}
		}
		if err := report(kind, groups); err != nil {
			return err
		}
	}
	return nil
}
