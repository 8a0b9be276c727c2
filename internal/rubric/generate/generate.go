// Package generate writes a rubric for each query, as QuarkMedBench does
// (arXiv 2603.13691):
//
//	answers, passages → facts → rubric → review → calibration
//
// A fact is kept if two models or one passage state it, no passage contradicts
// it and no checker refutes it. The writer of the rubric sees no other. A rubric
// that fails its review is rewritten, one that the models' own answers fail
// leads to research, and a query that does not settle is left to an expert.
//
// Departures: the paper publishes no thresholds, so all are ours, as are the
// prompts. Support needs a quote, which code finds in the source. Aggregators
// work in turn, each adding to the list, so that no lists need merging. The
// query itself is always searched for, since models that agree on a stale fact
// score well and would never prompt research.
package generate

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/search"
)

// Options cast the models. Only Searcher may be left out.
type Options struct {
	// Answerers must be different models, since each counts as a source.
	Answerers, Aggregators, Checkers []*llm.Model
	// Writer writes the rubric and the search queries. Reviewer marks the rubric, and grades answers by it.
	Writer, Reviewer *llm.Model
	Searcher         search.Searcher
	TopK, Rounds     int
}

// Why a query needs an expert.
const (
	fewFacts    = "too few facts are backed"
	conflicting = "passages disagree on a core fact"
	unsound     = "the rubric has faults"
	tooHard     = "the models' answers score low"
)

// A Result is the last round of work on one query.
type Result struct {
	// Expert says why the query did not settle, and Error which call failed. With neither, the rubric is fit for use.
	Expert string `json:"expert,omitempty"`
	Error  string `json:"error,omitempty"`
	Rounds int    `json:"rounds"`
	// Facts are those that were kept, which the rubric's items count from 1.
	Facts   []Fact `json:"facts"`
	Dropped []Fact `json:"dropped"`
	Rubric  []Item `json:"rubric,omitempty"`
	// Review is out of 35, and Faults are what the writer would be asked to mend.
	Review *int     `json:"review,omitempty"`
	Faults []string `json:"faults,omitempty"`
	// Calibration is the mean score of Answers. Baseline is that of the answers written without passages.
	Calibration *float64 `json:"calibration,omitempty"`
	Baseline    *float64 `json:"baseline,omitempty"`
	Searches    []string `json:"searches,omitempty"`
	Answers     []Answer `json:"answers"`
}

// A job is the work on one query.
type job struct {
	Options
	Result
	query    *assay.Group
	unaided  []Answer
	passages []search.Passage
	shown    int // how many of the passages the answerers have seen
}

// Rubric writes the rubric for a group's prompt. An error must end the run; a failed call is in the result.
func Rubric(ctx context.Context, query *assay.Group, o Options) (*Result, error) {
	j := &job{Options: o, query: query}
	err := j.run(ctx)
	if _, failed := errors.AsType[*llm.Failure](err); failed {
		j.Expert, j.Error, err = "", err.Error(), nil
	}
	return &j.Result, err
}

func (j *job) run(ctx context.Context) (err error) {
	if j.unaided, err = j.answer(ctx); err != nil {
		return err
	}
	j.Answers = j.unaided
	if err := j.retrieve(ctx, j.opening()); err != nil {
		return err
	}
	for j.Result.Rounds = 1; ; j.Result.Rounds++ {
		// A faulty rubric is rewritten from the same facts.
		if j.Expert != unsound {
			if err := j.agree(ctx); err != nil {
				return err
			}
		}
		if j.Expert, err = j.attempt(ctx); err != nil || j.Expert == "" || j.Expert == conflicting || j.lastRound() {
			return err
		}
		if j.Expert != unsound {
			if news, err := j.research(ctx); err != nil || !news {
				return err
			}
		}
	}
}

func (j *job) lastRound() bool { return j.Result.Rounds >= j.Options.Rounds }

// attempt writes a rubric from the facts and tests it. It returns why it will not do, or "".
func (j *job) attempt(ctx context.Context) (string, error) {
	earlier, faults := j.Rubric, j.Faults
	j.Rubric, j.Faults, j.Review, j.Calibration = nil, nil, nil, nil
	switch {
	case slices.ContainsFunc(j.Dropped, Fact.disputed):
		return conflicting, nil
	case len(j.Facts) < minFacts:
		return fewFacts, nil
	}
	if err := j.write(ctx, earlier, faults); err != nil {
		return "", err
	}
	if j.Faults = shapeFaults(j.Rubric, len(j.Facts)); len(j.Faults) > 0 {
		return unsound, nil
	}
	if err := j.review(ctx); err != nil || len(j.Faults) > 0 {
		return unsound, err
	}
	return j.calibrate(ctx)
}

//go:embed prompts
var prompts embed.FS

// prompt starts the prompt of one step, with the query.
func (j *job) prompt(step string) judge.Prompt {
	text, err := prompts.ReadFile("prompts/" + step + ".txt")
	if err != nil {
		panic(err)
	}
	return judge.NewPrompt(string(text)).Question(j.query)
}

// ask has a model fill in a schema, and names the step in its error.
func ask[T any](ctx context.Context, step string, m *llm.Model, p judge.Prompt, schema *llm.Schema, adjust func(*llm.Request), check func(*T) error) (T, error) {
	request := judge.Sole(m).Request(p, schema)
	if request.MaxTokens = 4096; adjust != nil {
		adjust(&request)
	}
	verdict, err := llm.Ask(ctx, m, request, func(reply *llm.Reply) (T, error) {
		verdict, err := judge.Read[T](p, schema, reply.Text)
		if err == nil && check != nil {
			err = check(&verdict)
		}
		return verdict, err
	})
	if err != nil {
		err = fmt.Errorf("%s, by %s: %w", step, m.Label(), err)
	}
	return verdict, err
}
