package verify

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// ToolCall is the reward of ToolRL (arXiv 2504.13958): a point for format,
// plus a correctness between -3 and 3 that credits each function name,
// parameter name and value shared with the gold calls.
//
// On text in ToolRL's form it gives the values of the authors' code, faults
// included, unless Repair is set. Calls in OpenAI's form are our extension.
type ToolCall struct {
	Part   string `key:"part" default:"total" enum:"total,format,correctness" help:"The part of the reward to give, so that format and correctness can be separate rewards."`
	Repair bool   `key:"repair" help:"Mends ToolRL's known faults: every call after the thinking counts, an unwanted call scores -3, arguments may stand for parameters, true is not 1, and calls are paired in the best way."`
}

// maxCorrectness is the correctness of the gold calls; the least is its negative.
const maxCorrectness = 3

// New implements [reward.Settings].
func (t *ToolCall) New(reward.Env) (assay.Scorer, error) {
	if t.Part == "format" {
		return reward.Rule(t.rule), nil
	}
	return floored{reward.Rule(t.rule), -maxCorrectness}, nil
}

func (t *ToolCall) rule(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
	gold, err := readGold(g.Reference)
	if err != nil {
		return nil, err
	}
	return func(r *assay.Rollout) assay.Score {
		got := readAttempt(r, gold.toolRL && !t.Repair)
		evidence := assay.Evidence{"extracted": reward.Excerpt(got.text)}
		format, formatReason := gold.format(got, r.Text)
		if t.Part == "format" {
			evidence["reason"] = formatReason
			return reward.Value(format, evidence)
		}
		correctness, reason := t.correctness(gold.calls, got)
		if t.Part == "correctness" {
			evidence["reason"] = reason
			return reward.Value(correctness, evidence)
		}
		evidence["format"], evidence["correctness"] = format, correctness
		evidence["reason"] = formatReason + "; " + reason
		return reward.Value(format+correctness, evidence)
	}, nil
}

// format returns the format point. Without tags on both sides there is no
// layout to follow, and the point is for making well-formed calls exactly when
// the gold does.
func (g gold) format(got attempt, text string) (float64, string) {
	if g.layout != nil && !got.native {
		if fault := g.layout.fault(text); fault != "" {
			return 0, fault
		}
		return 1, "follows the gold's layout"
	}
	switch wanted := len(g.calls) > 0; {
	case got.made && !wanted:
		return 0, "makes a call where the gold has none"
	case !got.made && wanted:
		return 0, "makes no call where the gold has one"
	case got.err != nil:
		return 0, "makes a malformed call"
	}
	return 1, "is well formed"
}

func (t *ToolCall) correctness(want []call, got attempt) (float64, string) {
	switch {
	case len(want) == 0 && got.made && t.Repair:
		return -maxCorrectness, "no call is wanted"
	case len(want) == 0:
		return 0, "there are no gold calls to compare"
	case !got.made:
		return -maxCorrectness, "no answer: there is no call"
	case got.err != nil:
		return -maxCorrectness, got.err.Error()
	}

	possible := 1
	credit := make([][]float64, len(want)) // credit[gold call][call]
	for i, w := range want {
		possible += 1 + len(w.parameters)
		credit[i] = make([]float64, len(got.calls))
		for j, c := range got.calls {
			if c.name != w.name {
				continue
			}
			if c.parameters == nil {
				return -maxCorrectness, fmt.Sprintf(`call %d has no "parameters" object`, j+1)
			}
			credit[i][j] = t.credit(w.parameters, c.parameters)
		}
	}
	pair := pairGreedily
	if t.Repair {
		pair = pairBest
	}
	earned := nameOverlap(want, got.calls) + pair(credit)
	return 2*maxCorrectness*earned/float64(possible) - maxCorrectness,
		fmt.Sprintf("earns %.4g of %d points for names, parameters and values", earned, possible)
}

// credit is the overlap of the parameters' names, plus 1 for each equal value.
func (t *ToolCall) credit(want, got map[string]any) float64 {
	shared, equal := 0, 0
	for name, w := range want {
		if v, ok := got[name]; ok {
			shared++
			if t.equal(w, v) {
				equal++
			}
		}
	}
	return jaccard(shared, len(want), len(got)) + float64(equal)
}

func nameOverlap(want, got []call) float64 {
	unmatched := map[string]int{}
	for _, c := range want {
		unmatched[c.name]++
	}
	shared := 0
	for _, c := range got {
		if unmatched[c.name] > 0 {
			unmatched[c.name]--
			shared++
		}
	}
	return jaccard(shared, len(want), len(got))
}

// jaccard is intersection over union for multisets of sizes a and b.
func jaccard(shared, a, b int) float64 {
	if a+b == 0 {
		return 1
	}
	return float64(shared) / float64(a+b-shared)
}

// equal is Python's == on JSON values, to which true is 1 unless repaired.
func (t *ToolCall) equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, t.equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, t.equal)
	}
	x, y := t.number(a), t.number(b)
	if x == "" || y == "" {
		return a == b
	}
	// Long integers, such as ids, may differ where their floats do not.
	fx, _ := x.Float64()
	fy, _ := y.Float64()
	return fx == fy && (x == y || fx == 0 || strings.ContainsAny(string(x+y), ".eE"))
}

// number returns v as a number, or "" when it is not one.
func (t *ToolCall) number(v any) json.Number {
	switch {
	case v == true && !t.Repair:
		return "1"
	case v == false && !t.Repair:
		return "0"
	}
	n, _ := v.(json.Number)
	return n
}
