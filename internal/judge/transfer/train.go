package transfer

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
	"github.com/assay/assay/internal/verify"
)

// A trainer rewards rollouts that are a writer's judgements of the row's pair.
type trainer struct {
	*Settings
	proxy  proxy
	jurors []judge.Juror
	format assay.Scorer

	rollouts, rubricless, naming, maskedGroups atomic.Int64
}

func newTrainer(env reward.Env, s *Settings, x proxy) (assay.Scorer, error) {
	jurors, err := s.Jurors(env)
	if err != nil {
		return nil, err
	}
	format, err := (&verify.Format{Tags: []string{"rubric", "eval", "answer"}}).New(env)
	return &trainer{Settings: s, proxy: x, jurors: jurors, format: format}, err
}

// Floor implements [reward.Floor].
func (t *trainer) Floor() float64 { return t.Payoff.least() }

// Score implements [assay.Scorer].
func (t *trainer) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	all := func(failure string) []assay.Score {
		return slices.Repeat([]assay.Score{{Error: failure}}, len(g.Rollouts))
	}
	pair, unusable := t.readPair(g)
	if unusable != nil {
		return all(unusable.Error()), nil
	}
	gold, unusable := readGold(g.Reference)
	if unusable != nil {
		return all(unusable.Error()), nil
	}

	judgements, replies := make([]Judgement, len(g.Rollouts)), make([]assay.Rollout, len(g.Rollouts))
	var rubrics []string
	for i, r := range g.Rollouts {
		judgements[i] = Parse(r.Text)
		replies[i].Text, _ = reward.Reply(r.Text)
		if rubric := judgements[i].Rubric; t.flaw(rubric) == "" {
			rubrics = append(rubrics, rubric)
		}
	}
	formats, err := t.format.Score(ctx, &assay.Group{Rollouts: replies})
	if err != nil {
		return nil, err
	}
	slices.Sort(rubrics)
	rubrics = slices.Compact(rubrics)
	trials, err := slots.All(ctx, len(rubrics), func(ctx context.Context, k int) (trial, error) {
		return t.try(ctx, pair, gold, rubrics[k])
	})
	if err != nil {
		return nil, err
	}

	// A 0 for the one rollout that met an outage would beat an honest −1.
	var outage string
	for _, tried := range trials {
		if tried.failure == reward.Late().Error {
			return all(tried.failure), nil // it is still to be had, on a retry
		} else if outage == "" && !tried.settled {
			outage = tried.failure
		}
	}
	if outage != "" {
		t.maskedGroups.Add(1)
	}
	scores := make([]assay.Score, len(judgements))
	for i, j := range judgements {
		tried := trial{part: -1}
		if k, found := slices.BinarySearch(rubrics, j.Rubric); found {
			tried = trials[k]
		}
		scores[i] = t.score(j, gold, formats[i], tried, outage)
	}
	return scores, nil
}

// flaw says why a rubric is not worth a call, or returns "". The limit keeps a
// policy from overflowing the proxy's context to have its part masked.
func (t *trainer) flaw(rubric string) string {
	switch {
	case rubric == "":
		return "there is no rubric"
	case utf8.RuneCountInString(rubric) > t.MaxRubric:
		return fmt.Sprintf("the rubric is over max_rubric, %d characters", t.MaxRubric)
	}
	return ""
}

// A trial is what the proxies made of one rubric.
type trial struct {
	// part runs from −1 to 1. It counts only if enough votes came in to settle it.
	part    float64
	settled bool
	// failure is why a call was lost, if any was.
	failure string
	calls   []any
}

// try puts a rubric to every juror, in each order that the recipe asks for.
func (t *trainer) try(ctx context.Context, pair Pair, gold int, rubric string) (tried trial, err error) {
	orders := []Pair{pair}
	if t.BothOrders {
		orders = append(orders, pair.swapped())
	}
	opinions, failures, err := judge.Try(ctx, len(t.jurors)*len(orders), func(ctx context.Context, i int) (opinion, error) {
		return t.proxy.ask(ctx, t.jurors[i/len(orders)], orders[i%len(orders)], rubric)
	})
	if err != nil {
		return tried, err
	}
	var votes []float64
	for n, juror := range t.jurors {
		right, complete := true, true
		for order := range orders {
			c, failure := opinions[n*len(orders)+order], failures[n*len(orders)+order]
			evidence := assay.Evidence{"model": juror.Model.Label(), "swapped": order == 1}
			if tried.calls = append(tried.calls, evidence); failure != nil {
				evidence["error"], complete = failure.Error(), false
				if tried.failure != reward.Late().Error {
					tried.failure = failure.Error()
				}
				continue
			}
			if order == 1 {
				c.Verdict = 3 - c.Verdict // by the row's numbers
			}
			evidence["verdict"], evidence["reason"] = c.Verdict, reward.Excerpt(c.Reasoning)
			right = right && c.Verdict == gold
		}
		if complete {
			votes = append(votes, signed(right))
		}
	}
	tried.part, tried.settled = t.Tally(votes, len(t.jurors))
	return tried, nil
}

// score adds up one rollout. If outage is not "", the proxy's part is masked.
func (t *trainer) score(j Judgement, gold int, format assay.Score, tried trial, outage string) assay.Score {
	t.rollouts.Add(1)
	right := j.Verdict == gold
	evidence := assay.Evidence{"accuracy": signed(right), "format": *format.Value}
	if tried.calls != nil {
		evidence["proxy_calls"] = tried.calls
	}
	if j.Rubric != "" {
		evidence["rubric"] = reward.Excerpt(j.Rubric)
	}
	if words := mention(j.Rubric); words != "" {
		evidence["names_response"] = words
		t.naming.Add(1)
	}

	reason := "there is no verdict of 1 or 2"
	if j.Verdict != 0 {
		evidence["verdict"], reason = j.Verdict, "the verdict is "+rightOrWrong(signed(right))
	}
	flaw := t.flaw(j.Rubric)
	if flaw != "" {
		t.rubricless.Add(1)
	}
	switch {
	case outage != "":
		tried.part, evidence["proxy_masked"] = 0, outage
		reason += "; the proxy's part is masked for the group"
	case flaw != "":
		evidence["proxy"], reason = tried.part, reason+"; "+flaw
	default:
		evidence["proxy"], reason = tried.part, reason+"; by its rubric the proxy is "+rightOrWrong(tried.part)
	}
	if *format.Value == 0 {
		reason += fmt.Sprint("; bad format: ", format.Evidence["reason"])
	}
	evidence["reason"] = reason
	return reward.Value(t.Payoff.of(right, tried.part)+t.FormatWeight**format.Value, evidence)
}

func signed(right bool) float64 {
	if right {
		return 1
	}
	return -1
}

func rightOrWrong(part float64) string {
	switch part {
	case 1:
		return "right"
	case -1:
		return "wrong"
	}
	return "divided"
}

// Report implements [reward.Reporter].
func (t *trainer) Report() string {
	if t.rollouts.Load() == 0 {
		return ""
	}
	report := fmt.Sprintf("Of %s, %d had no usable rubric and %d named a response in the rubric.",
		prose.Count(int(t.rollouts.Load()), "judgement"), t.rubricless.Load(), t.naming.Load())
	if n := int(t.maskedGroups.Load()); n > 0 {
		report += fmt.Sprintf(" The proxy failed in %s, where its part is masked; run again to retry.", prose.Count(n, "group"))
	}
	return report
}
