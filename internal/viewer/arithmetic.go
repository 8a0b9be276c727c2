package viewer

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
)

// A step is one line of the working from scores to advantage.
type step struct {
	Name, Formula string
	Result        float64
}

// An arithmetic retraces what the estimator did with one group. Rewards, z and
// advantages are the recorded ones; only the steps between them are worked out.
type arithmetic struct {
	*recipe
	result  *assay.Result
	columns []column
	// Of the summed rewards that the estimator compared.
	n, mean, std float64
	z            []float64 // of each rollout
}

func newArithmetic(recipe *recipe, result *assay.Result) *arithmetic {
	a, names := &arithmetic{recipe: recipe, result: result}, map[string]bool{}
	isCompared := func(o assay.Outcome) bool { return o.Reward != nil && o.FailedGate == "" }
	sums := slices.Repeat([]float64{math.NaN()}, len(result.Rollouts))
	for i, o := range result.Rollouts {
		for name := range o.Scores {
			names[name] = true
		}
		if isCompared(o) {
			sums[i], a.n = *o.Reward+o.OverlongPenalty, a.n+1
		}
	}
	a.mean, a.std = moments(sums)
	a.z = recipe.standardise(sums)
	for _, r := range recipe.among(names) {
		c := column{reward: r}
		if result.Weighting != nil && !r.Gate {
			c.Weight = result.Weighting.Rewards[r.Name].Weight
		}
		values := slices.Repeat([]float64{math.NaN()}, len(result.Rollouts))
		for i, o := range result.Rollouts {
			// A reward that a gate needs has values for those that then fail it.
			if r.Gate || isCompared(o) {
				values[i] = value(o.Scores[r.Name].Value)
			}
		}
		c.Mean, c.Std = moments(values)
		c.z = recipe.standardise(values)
		a.columns = append(a.columns, c)
	}
	return a
}

// working returns the steps for a rollout. The last is its advantage.
func (a *arithmetic) working(i int) []step {
	o := &a.result.Rollouts[i]
	switch {
	case o.FailedGate != "" && o.Advantage == 0:
		return []step{{"advantage", "no rollout passed the gates", 0}}
	case o.FailedGate != "":
		return []step{{"advantage", "it failed the gate " + o.FailedGate + ": 1 below both zero and the lowest that passed", o.Advantage}}
	case o.Reward == nil:
		return []step{{"advantage", "it has no reward, so it stays out of the comparison", o.Advantage}}
	}
	steps := a.compare(i, a.sum(o))
	before, last := steps[len(steps)-1].Result, step{Name: "advantage", Result: o.Advantage}
	switch {
	case !o.Kept && o.SNR != nil && strings.HasPrefix(a.method(), "gd2po"):
		last.Formula = "masked: its rewards conflict, with a signal-to-noise ratio of " + number(*o.SNR)
	case !o.Kept:
		last.Formula = "the estimator filtered it out"
	case math.Abs(before-o.Advantage) <= 1e-4*max(math.Abs(before), 1):
	case a.options.BalancePositions && (a.estimator.Whitened() || a.scalesByBatch()):
		last.Formula = operand(before) + ", rescaled over the batch and weighted against position bias"
	case a.options.BalancePositions:
		last.Formula = operand(before) + ", weighted against the batch's position bias"
	case a.estimator.Whitened():
		last.Formula = operand(before) + ", whitened over the batch"
	case a.scalesByBatch():
		last.Formula = operand(before) + " / the batch's standard deviation"
	default:
		last.Formula = "as recorded; the steps above do not account for it"
	}
	return append(steps, last)
}

// sum returns the steps up to the summed reward.
func (a *arithmetic) sum(o *assay.Outcome) (steps []step) {
	var terms []string
	for _, c := range a.columns {
		score := o.Scores[c.Name]
		x, normalised := o.Normalised[c.Name]
		switch {
		case c.Gate || score.Value == nil && score.Imputed == nil:
			continue
		case score.Value == nil:
			x = *score.Imputed
			steps = append(steps, step{c.Name, "missing; this stands in for it", x})
		case normalised && a.result.Weighting != nil:
			frozen := a.result.Weighting.Rewards[c.Name]
			steps = append(steps, step{c.Name, standardised(*score.Value, frozen.Mean, frozen.Std) + ", by the frozen reference", x})
		default:
			x = *score.Value
		}
		terms = append(terms, product(c.Weight, x))
	}
	steps = append(steps, step{"reward", strings.Join(terms, " + "), *o.Reward})
	if o.OverlongPenalty != 0 {
		steps = append(steps, step{"overlong", operand(*o.Reward) + " − " + operand(-o.OverlongPenalty), *o.Reward + o.OverlongPenalty})
	}
	return steps
}

// compare adds the steps that set rollout i against its group.
func (a *arithmetic) compare(i int, steps []step) []step {
	o := &a.result.Rollouts[i]
	add := func(formula string, x float64) []step { return append(steps, step{a.method(), formula, x}) }
	switch r := *o.Reward + o.OverlongPenalty; {
	case a.method() == "brpo":
		return add("the reward itself", r)
	case a.n < 2 && len(a.result.Rollouts) == 1 && a.z[i] != 0:
		return add("it has no group, so the reward passes through", r)
	case a.n < 2:
		return add("it has nothing to be compared with", 0)
	case a.estimator.Decoupled():
		return a.decouple(i, steps)
	case a.method() == "rloo":
		others := (a.mean*a.n - r) / (a.n - 1)
		return add(operand(r)+" − "+operand(others)+", the mean of the others", r-others)
	case a.method() == "dapo" || a.method() == "grpo" && !a.scalesByBatch():
		return add(standardised(r, a.mean, a.std), a.z[i])
	default:
		return add(operand(r)+" − "+operand(a.mean), r-a.mean)
	}
}

// decouple adds the steps of GDPO and GD²PO.
func (a *arithmetic) decouple(i int, steps []step) []step {
	o := &a.result.Rollouts[i]
	var terms []string
	var total float64
	for _, c := range a.columns {
		score, applies := o.Scores[c.Name]
		if c.Gate || !applies {
			continue
		}
		z := step{Name: "z of " + c.Name}
		switch {
		case score.Value == nil:
			z.Formula = "missing"
		case c.Std == 0:
			z.Formula = "the same for all"
		default:
			z.Formula, z.Result = standardised(*score.Value, c.Mean, c.Std), c.z[i]
		}
		if recorded, ok := o.Z[c.Name]; ok {
			z.Result = recorded
		}
		steps, terms, total = append(steps, z), append(terms, product(c.Weight, z.Result)), total+c.Weight*z.Result
	}
	steps = append(steps, step{"Σ weight × z", strings.Join(terms, " + "), total})
	if kappa := a.result.Kappa; kappa != nil && o.Kept {
		steps = append(steps, step{"× κ", product(total, *kappa) + ", the share kept", total * *kappa})
	}
	return steps
}

func standardised(x, mean, std float64) string {
	if std == 0 {
		return "the same for all"
	}
	return fmt.Sprintf("(%s − %s) / %s", number(x), operand(mean), number(std))
}

// product is never broken over lines.
func product(a, b float64) string { return operand(a) + "\u00a0×\u00a0" + operand(b) }

// operand brackets a negative number.
func operand(x float64) string {
	if sign(x) == "down" {
		return "(" + number(x) + ")"
	}
	return number(x)
}
