package refine

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// MaxChance is the largest p-value of a gain that counts as beyond noise.
const MaxChance = 0.01

// examine scores the start and the best version on the test part, once each.
// A row that the start has no verdict on is left out, and one that the best has
// none on counts against it, so that a failure can never look like a gain.
func (s *Search) examine(ctx context.Context, start, best *version) error {
	r := &s.result
	r.Start, r.Best, r.Hash, r.StartHash = start.Rubric, best.Rubric, best.Hash(), start.Hash()
	r.Spent += len(s.test.Cases)
	before, err := s.hear(ctx, start, s.test, false, s.Stage("Testing the start", 0))
	if err != nil {
		return err
	}
	s.noteFailures(before)
	if before, err = before.answered("test"); err != nil {
		return err
	}
	after := before
	if best != start {
		r.Spent += len(before.set.Cases)
		if after, err = s.hear(ctx, best, before.set, false, s.Stage("Testing the result", 0)); err != nil {
			return err
		}
		s.noteFailures(after)
	}

	set, was := s.marked(before)
	_, is := s.marked(after)
	report, err := eval.Measure(set, is, measuring())
	if err != nil {
		return fmt.Errorf("the test part: %w", err)
	}
	c, err := eval.Compare(set, is, was, measuring())
	if err != nil {
		return fmt.Errorf("the test part: %w", err)
	}
	r.Before, r.After, r.Difference, r.Interval = c.Against.Rate, report.Rate, c.Difference, c.Interval
	r.Unit, r.Metric, r.ReferenceAssisted = report.Unit, report.Metric, report.ReferenceAssisted
	if s.grades != nil {
		r.Metric = "responses whose likeliest label is the gold one"
	}
	r.Better, r.Worse = changedPrompts(s.units(before), s.units(after))
	r.P = signTest(r.Better, r.Worse)
	r.Improved = r.Interval.Low > 0 && r.P <= MaxChance
	r.Notes = slices.Concat(r.Notes, before.run.Notes)

	recallWas, recallIs := s.recalls(before), s.recalls(after)
	for _, gold := range slices.Sorted(maps.Keys(recallWas)) {
		r.Recall = append(r.Recall, Recall{s.labelName(gold), recallWas[gold].n, recallWas[gold].share(), recallIs[gold].share()})
	}
	return nil
}

// changedPrompts counts the prompts whose units, taken together, rose and fell.
func changedPrompts(before, after []eval.Unit) (better, worse int) {
	net := map[int]float64{}
	for _, u := range after {
		net[u.Prompt] += u.Score
	}
	for _, u := range before {
		net[u.Prompt] -= u.Score
	}
	for _, gap := range net {
		if gap > rounding {
			better++
		} else if gap < -rounding {
			worse++
		}
	}
	return better, worse
}

// signTest returns the chance of at least so many heads from a fair coin.
// It is exact, where an interval is too bold when few prompts changed.
func signTest(heads, tails int) (p float64) {
	if heads == 0 {
		return 1
	}
	logFactorial := func(k int) float64 { x, _ := math.Lgamma(float64(k + 1)); return x }
	n := heads + tails
	for k := heads; k <= n; k++ {
		p += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return min(p, 1)
}
