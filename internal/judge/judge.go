// Package judge holds what every model-scored reward shares: its keys, the
// prompt with its fences, the reading of a verdict, and votes and panels.
// The rewards themselves are in the packages pairwise and pointwise.
//
// A model grades and code adds up. A judge sees only what is put in its
// [Prompt], and text from a row goes there only as fenced data.
package judge

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay"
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
		for vote := range p.Votes {
			j := Juror{Model: model, Vote: vote, maxTokens: p.MaxTokens}
			if p.Temperature != nil {
				j.temperature = *p.Temperature
			} else if vote > 0 {
				j.temperature = 0.7
			}
			jurors = append(jurors, j)
		}
	}
	return jurors, nil
}

// Sole returns the juror of a model that a command asks directly, with a panel's defaults.
func Sole(model *llm.Model) Juror { return Juror{Model: model, maxTokens: 2048} }

// Request returns the juror's request for a prompt. The schema may be nil.
func (j Juror) Request(p Prompt, schema *llm.Schema) llm.Request {
	return llm.Request{Messages: p.messages(schema), Schema: schema, MaxTokens: j.maxTokens, Temperature: j.temperature, Sample: j.Vote}
}

// Missing turns a call's failure into a missing score. Any other error, which
// must end the run, it returns as it is.
func Missing(err error) (assay.Score, error) {
	failure, ok := errors.AsType[*llm.Failure](err)
	if !ok {
		return assay.Score{}, err
	}
	return failure.Score(), nil
}

// maxFileBytes bounds a prompt, rubric or table that a recipe names.
const maxFileBytes = 32 << 20

// ReadFile reads a text file that a recipe names under a key, relative to the recipe.
func ReadFile(env reward.Env, key, name string) (string, error) {
	f, err := os.Open(env.Path(name))
	if err != nil {
		return "", settings.Errorf(key, "%v; a path is relative to the recipe's folder", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err == nil && len(data) > maxFileBytes {
		err = fmt.Errorf("%s is larger than the limit of 32 MiB", name)
	}
	if err != nil {
		return "", settings.Errorf(key, "%v", err)
	}
	return settings.Text(data), nil
}

// Instructions starts a prompt with the file that a recipe names under a key
// or, if it names none, with our own text.
func Instructions(env reward.Env, key, file, ours string) (Prompt, error) {
	if file == "" {
		return NewPrompt(ours), nil
	}
	text, err := ReadFile(env, key, file)
	if err == nil && strings.TrimSpace(text) == "" {
		err = settings.Errorf(key, "%s is empty", file)
	}
	return NewPrompt(text), err
}
