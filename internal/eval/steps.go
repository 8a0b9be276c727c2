package eval

// This file measures a process reward against labels on steps, and runs EVPV's
// corruption experiment.

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/ground/steps"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/stats"
)

// A StepReport says how well a recipe finds the wrong steps.
type StepReport struct {
	Recipe string `json:"recipe"`
	// StepScore is that of the clean run.
	StepScore
	// Corruption has a run for each ratio, the clean one first.
	Corruption []CorruptedRun `json:"corruption,omitempty"`

	Missing  []assay.Failure `json:"missing,omitempty"`
	Rejected []assay.Failure `json:"rejected,omitempty"`
	Cost     Cost            `json:"cost"`
	Notes    []string        `json:"notes,omitempty"`
}

// Complete reports whether every row was read and every score came back.
func (r *StepReport) Complete() bool { return len(r.Missing)+len(r.Rejected) == 0 }

// A StepScore is the agreement on the labelled steps that got a value.
type StepScore struct {
	Steps int `json:"steps"`
	// MacroF1 is the mean of RightF1 and WrongF1. Its interval is a bootstrap over rows.
	MacroF1  float64  `json:"macro_f1"`
	Interval Interval `json:"interval"`
	RightF1  float64  `json:"right_f1"`
	WrongF1  float64  `json:"wrong_f1"`
	// UngatedF1 is MacroF1 for the judge's verdicts alone.
	UngatedF1 float64 `json:"ungated_f1"`
}

// A CorruptedRun is the score when each extracted fact is hit with a probability of Ratio.
type CorruptedRun struct {
	Damage steps.Damage `json:"damage"`
	Ratio  float64      `json:"ratio"`
	// Changed is the share of the facts that really changed.
	Changed float64 `json:"changed"`
	StepScore
}

// Steps scores each case with the recipe's visual_steps reward, and compares
// each step with its label, which it takes out of the set's column of that
// name. With a damage, it does so again at each of [steps.Ratios].
func (j *Judge) Steps(ctx context.Context, set *Set, column string, damage steps.Damage) (*StepReport, error) {
	rewards := slices.DeleteFunc(slices.Clone(j.rewards), func(r engine.Reward) bool { return r.Type != "visual_steps" })
	if len(rewards) != 1 {
		return nil, usagef("the recipe has %s of type visual_steps, and measuring steps takes one; try --recipe visual-steps", prose.Count(len(rewards), "reward"))
	}
	report := &StepReport{Rejected: slices.Clone(set.Rejected), Notes: slices.Concat(set.Notes, j.blind.notes(set))}
	cases, err := report.readLabels(set, column)
	if err != nil {
		return nil, err
	}
	ratios := steps.Ratios[:]
	if damage == "" {
		ratios = ratios[:1]
	}
	var experiment steps.Experiment
	for k, ratio := range ratios {
		gated, ungated := make([]stepCounts, len(cases)), make([]stepCounts, len(cases))
		tasks := make([]task, len(cases))
		for n, c := range cases {
			lot := newLot(j.opts.Seed, c.Case, n)
			order := slices.DeleteFunc(lot.shuffle(c.Group.Rollouts), func(i int) bool { return c.labels[i] == nil })
			tasks[n] = task{c.Case, lot, order, func(result *assay.Result) {
				for at, i := range order {
					score := result.Rollouts[at].Scores[rewards[0].Name]
					base, values := steps.Values(score)
					if failure := stepFailure(score, i, len(values), len(c.labels[i])); failure != "" {
						report.Missing = countError(report.Missing, c.Case, failure)
						continue
					}
					gated[n].add(c.labels[i], values)
					ungated[n].add(c.labels[i], base)
				}
			}}
		}
		ctx, trial := experiment.Trial(ctx, damage, ratio)
		if _, err := j.do(ctx, tasks, share(k, len(ratios)), share(k+1, len(ratios))); err != nil {
			return nil, err
		}
		score := scoreSteps(gated, ungated)
		if k == 0 {
			report.StepScore = score
		}
		facts, changed := trial.Facts()
		if damage != "" && facts == 0 {
			report.Notes = append(report.Notes, "corrupted nothing, since no fact was read from any image")
			break
		} else if damage != "" {
			report.Corruption = append(report.Corruption, CorruptedRun{damage, ratio, float64(changed) / float64(facts), score})
		}
	}
	report.Cost = j.cost()
	return report, nil
}

// stepFailure says why the steps of response i cannot be measured, or is "".
func stepFailure(score assay.Score, i, found, labelled int) string {
	switch {
	case score.Value == nil:
		return cmp.Or(score.Error, "no score: a gate, `when` or `truncated: mask` keeps the reward from the response")
	case found != labelled:
		return fmt.Sprintf(`step count: response %d has %s and %s; list its steps in a column "steps", or raise max_steps`, i+1, prose.Count(found, "step"), prose.Count(labelled, "label"))
	}
	return ""
}

// stepCounts counts steps by [label][prediction], with 1 for right.
type stepCounts [2][2]int

func (c *stepCounts) add(labels, values []float64) {
	for t, label := range labels {
		if !math.IsNaN(label) {
			c[int(label)][stats.Count(steps.Right(values[t]))]++
		}
	}
}

// f1 is 0 for a class that is neither labelled nor predicted.
func (c stepCounts) f1(class int) float64 {
	return float64(2*c[class][class]) / float64(max(1, 2*c[class][class]+c[0][1]+c[1][0]))
}

func (c stepCounts) macroF1() float64 { return (c.f1(0) + c.f1(1)) / 2 }

func poolSteps(rows []stepCounts) (sum stepCounts) {
	for _, row := range rows {
		for cell := range 4 {
			sum[cell/2][cell%2] += row[cell/2][cell%2]
		}
	}
	return sum
}

func scoreSteps(gated, ungated []stepCounts) StepScore {
	const resamples = 1000
	rng := rand.New(rand.NewPCG(1, 1))
	f1s, drawn := make([]float64, resamples), make([]stepCounts, len(gated))
	for k := range f1s {
		for i := range drawn {
			drawn[i] = gated[rng.IntN(len(gated))]
		}
		f1s[k] = poolSteps(drawn).macroF1()
	}
	slices.Sort(f1s)
	all := poolSteps(gated)
	return StepScore{
		Steps: all[0][0] + all[0][1] + all[1][0] + all[1][1], MacroF1: all.macroF1(), Interval: Interval{f1s[resamples/40], f1s[resamples-1-resamples/40]},
		RightF1: all.f1(1), WrongF1: all.f1(0), UngatedF1: poolSteps(ungated).macroF1(),
	}
}
