package grader

import (
	"cmp"
	"context"
	"strings"

	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/training"
	"github.com/assay/assay/internal/llm"
)

// Samples is how many times the judge grades each item.
const Samples = 8

// malformed stands for the label of a reply that fails the gate.
const malformed = "malformed"

// A Pupil is the judge in training, as it is before a stage.
type Pupil struct {
	Juror       judge.Juror
	Form        training.Form
	Guideline   string
	Temperature float64
	// Stage counts from 1. No stage reuses another's replies, since the weights
	// behind a model's name change between them.
	Stage int
}

// A Measured is an item with how the judge fared on it.
type Measured struct {
	Item
	Prompt []export.Turn
	// Said has each sample's label, or "malformed".
	Said []string
	// Right counts the samples that pass the gate and match gold. Trace is the first.
	Right int
	Trace string
}

// Measure samples the pupil on items that have a gold label. One failed call
// leaves its item out: counted as wrong, it would make the item look hard.
func (p Pupil) Measure(ctx context.Context, items []Item, o *Omissions, step func()) (measured []Measured, err error) {
	err = export.Each(ctx, items, step, p.measure, func(_ Item, m Measured) error {
		measured = append(measured, m)
		return nil
	}, o.fail)
	return measured, err
}

func (p Pupil) measure(ctx context.Context, item Item) (Measured, error) {
	request := p.Juror.Request(p.Form.Prompt(p.Guideline).Question(item.Group).Data("response", item.Response), nil)
	request.Temperature, request.Unedited = p.Temperature, true
	replies, err := judge.Every(ctx, Samples, func(ctx context.Context, i int) (*llm.Reply, error) {
		request := request
		request.Sample = (p.Stage-1)*Samples + i
		return llm.Ask(ctx, p.Juror.Model, request, func(r *llm.Reply) (*llm.Reply, error) { return r, nil })
	})
	if err != nil {
		return Measured{}, err
	}
	m := Measured{Item: item}
	m.Prompt, _ = export.Asked(request)
	for _, reply := range replies {
		said := malformed
		if trace, err := p.Form.Parse(reply.Text); err == nil && !reply.CutOff && strings.TrimSpace(reply.Reasoning) == "" {
			said = trace.Label.Value
		}
		if m.Said = append(m.Said, said); said == item.Gold {
			m.Right, m.Trace = m.Right+1, cmp.Or(m.Trace, strings.TrimSpace(reply.Text))
		}
	}
	return m, nil
}

// Malformed counts the samples that failed the gate.
func (m Measured) Malformed() (n int) {
	for _, said := range m.Said {
		if said == malformed {
			n++
		}
	}
	return n
}
