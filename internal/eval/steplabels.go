package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/stats"
)

// A stepCase has labels[response][step]: 1, 0 or NaN. A response without any has nil.
type stepCase struct {
	*Case
	labels [][]float64
}

// readLabels returns the cases that have labels on steps, and notes what it leaves out.
func (r *StepReport) readLabels(set *Set, column string) (cases []stepCase, err error) {
	var signed bool
	var unlabelled int
	for _, c := range set.Cases {
		labels, err := c.takeStepLabels(column)
		if err != nil {
			r.Rejected = stats.CountFailure(r.Rejected, "invalid label", c.Place()+": "+err.Error())
			continue
		}
		for _, list := range labels {
			signed, unlabelled = signed || slices.Contains(list, -1), unlabelled+stats.Count(list == nil)
		}
		if slices.ContainsFunc(labels, func(list []float64) bool { return list != nil }) {
			cases = append(cases, stepCase{c, labels})
		}
	}
	switch {
	case len(cases) == 0 && len(r.Rejected) > 0:
		return nil, fmt.Errorf("no labels on steps could be read; %s, first at %s", r.Rejected[0].Cause, r.Rejected[0].First)
	case len(cases) == 0:
		return nil, usagef("no response has labels under %q; give each a list with one for each step, and name its column with --step-labels", column)
	case unlabelled > 0:
		r.Notes = append(r.Notes, fmt.Sprintf("left out %s without labels on steps", prose.Count(unlabelled, "response")))
	}
	if signed {
		r.Notes = append(r.Notes, "read the labels 1 and -1 as right and wrong, and left out any step labelled 0 as neutral")
		for _, c := range cases {
			for _, list := range c.labels {
				for t, label := range list {
					if list[t] = max(label, 0); label == 0 {
						list[t] = math.NaN()
					}
				}
			}
		}
	}
	return cases, nil
}

// takeStepLabels reads each response's labels, and removes them from its
// columns. A response that lists its steps in a column is given those as its text.
func (c *Case) takeStepLabels(column string) ([][]float64, error) {
	labels := make([][]float64, len(c.Group.Rollouts))
	for i := range labels {
		r := &c.Group.Rollouts[i]
		var err error
		if labels[i], err = parseStepLabels(c.ofResponse(r, i, column)); err != nil {
			return nil, fmt.Errorf("%s of response %d: %w", column, i+1, err)
		}
		if list, ok := c.ofResponse(r, i, "steps").([]any); ok {
			// The empty think block keeps it an answer under `thinking: prefilled`.
			r.Text, r.NoText = reward.ThinkOpen+reward.ThinkClose+string(jsonx.Append(nil, map[string]any{"steps": list})), false
		}
		r.Fields = withoutLabels(r.Fields, column)
	}
	c.Group.Fields = withoutLabels(c.Group.Fields, column)
	return labels, nil
}

// ofResponse returns a list from a response's own column or else from the
// row's, which for several responses is a list of lists.
func (c *Case) ofResponse(r *assay.Rollout, i int, column string) any {
	if own := field(r.Fields, column); !reward.Absent(own) {
		return reward.Structured(own)
	}
	shared := reward.Structured(field(c.Group.Fields, column))
	if lists, _ := shared.([]any); len(lists) == len(c.Group.Rollouts) {
		if list, ok := lists[i].([]any); ok {
			return list
		}
	}
	if len(c.Group.Rollouts) == 1 {
		return shared
	}
	return nil
}

func parseStepLabels(v any) (labels []float64, err error) {
	list, ok := v.([]any)
	if !ok && !reward.Absent(v) {
		return nil, errors.New("want a list, with a label for each step")
	}
	for t, item := range list {
		label, err := parseLabel(item)
		if err != nil || !math.IsNaN(label) && label != 0 && math.Abs(label) != 1 {
			return nil, fmt.Errorf("step %d has %.40q, want true, false, 1, 0, -1 or null", t+1, fmt.Sprint(item))
		}
		labels = append(labels, label)
	}
	return labels, nil
}
