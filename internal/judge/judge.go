// Package judge holds what every model-scored reward shares: its keys, the
// prompt with its fences, the reading of a verdict, and votes and panels.
// The rewards themselves are in the packages pairwise and pointwise.
//
// A model grades and code adds up. A judge sees only what is put in its
// [Prompt], and text from a row goes there only as fenced data.
package judge

import (
	"slices"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Panel holds the keys that every judge takes. A reward's settings embed it.
type Panel struct {
	Models      []string `key:"model" help:"The judge's name under models, or a list of names for a panel. Without it, the only model."`
	Votes       int      `key:"votes" default:"1" min:"1" max:"64" help:"How many times each model is asked."`
	Combine     string   `key:"combine" default:"mean" enum:"mean,median,majority,min" help:"How several votes become one score."`
	Temperature *float64 `key:"temperature" min:"0" max:"2" help:"The sampling temperature. Without it, 0 for a model's first vote and 0.7 for the rest."`
	MaxTokens   int      `key:"max_tokens" default:"2048" min:"1" max:"1000000" help:"The limit on a reply, reasoning included. It doubles, twice at most, after a reply is cut off."`
}

// A Juror is one vote of one model.
type Juror struct {
	Model *llm.Model
	// Vote counts the model's votes from 0.
	Vote        int
	temperature float64
	maxTokens   int
}

// Jurors returns each vote of each model, model by model.
func (p *Panel) Jurors(env reward.Env) ([]Juror, error) {
	names := p.Models
	if len(names) == 0 {
		names = []string{""}
	}
	var jurors []Juror
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, settings.Errorf("model", "%s is listed twice; to ask it again, set votes", name)
		}
		model, err := env.Model(name)
		if err != nil {
			return nil, err
		}
		jurors = append(jurors, p.Of(model)...)
	}
	return jurors, nil
}

// Of returns the votes of one model, whichever the panel names.
func (p *Panel) Of(model *llm.Model) []Juror {
	jurors := make([]Juror, p.Votes)
	for vote := range jurors {
		j := Juror{Model: model, Vote: vote, maxTokens: p.MaxTokens}
		if p.Temperature != nil {
			j.temperature = *p.Temperature
		} else if vote > 0 {
			j.temperature = 0.7
		}
		jurors[vote] = j
	}
	return jurors
}

// Sole returns the juror of a model that a command asks directly, with a panel's defaults.
func Sole(model *llm.Model) Juror { return Juror{Model: model, maxTokens: 2048} }

// Request returns the juror's request for a prompt. The schema may be nil.
func (j Juror) Request(p Prompt, schema *llm.Schema) llm.Request {
	return llm.Request{Messages: p.messages(schema), Schema: schema, MaxTokens: j.maxTokens, Temperature: j.temperature, Sample: j.Vote}
}
