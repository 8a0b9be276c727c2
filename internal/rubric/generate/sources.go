package generate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

// Bounds on what the prompts of one query hold.
const (
	maxPassages     = 24
	maxPassageBytes = 4000
	maxSearchBytes  = 1000
)

// An Answer is one model's attempt at a query.
type Answer struct {
	Model string `json:"model"`
	Text  string `json:"text"`
}

// angles are the three ways in which each model is asked.
var angles = [...]string{
	"Give the basics that anyone asking this needs.",
	"Answer in the depth that a professional in the field would expect.",
	"Answer, and include useful points that most answers would overlook.",
}

// answer samples every model from every angle. A model sees the passages so
// far, and never another's words: that is what makes two of them two sources.
func (j *job) answer(ctx context.Context) ([]Answer, error) {
	type reply struct{ Answer string }
	p := j.withPassages(j.prompt("answer"))
	j.shown = len(j.passages)
	return judge.Every(ctx, len(j.Answerers)*len(angles), func(ctx context.Context, i int) (Answer, error) {
		m := j.Answerers[i/len(angles)]
		r, err := ask(ctx, "answering", m, p.Say(angles[i%len(angles)]), llm.Object(llm.Field("answer", llm.Text("your answer"))),
			func(r *llm.Request) { r.Temperature = 1 },
			func(r *reply) error {
				if blank(r.Answer) {
					return errors.New("the answer is empty")
				}
				return nil
			})
		return Answer{m.Label(), strings.TrimSpace(r.Answer)}, err
	})
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func (j *job) withPassages(p judge.Prompt) judge.Prompt {
	for _, passage := range j.passages {
		p = p.Data("passage", passageText(passage))
	}
	return p
}

func passageText(p search.Passage) string {
	return prose.Shorten(strings.TrimSpace(p.Title+"\n"+p.Text), maxPassageBytes)
}

// opening returns the first search: the user's turns, the latest first, since alone it may be all pronouns.
func (j *job) opening() string {
	var turns []string
	for _, m := range slices.Backward(j.query.Prompt) {
		if m.Role == "user" {
			turns = append(turns, m.Content)
		}
	}
	return strings.Join(turns, " ")
}

// retrieve adds the passages that are new.
func (j *job) retrieve(ctx context.Context, queries ...string) error {
	for _, query := range queries {
		query = prose.Shorten(strings.TrimSpace(query), maxSearchBytes)
		if j.Searcher == nil || query == "" || slices.Contains(j.Searches, query) {
			continue
		}
		j.Searches = append(j.Searches, query)
		hits, err := j.Searcher.Search(ctx, query, j.TopK)
		if err != nil {
			return fmt.Errorf("searching: %w", err)
		}
		for _, hit := range hits {
			if len(j.passages) < maxPassages && !slices.Contains(j.passages, hit.Passage) {
				j.passages = append(j.passages, hit.Passage)
			}
		}
	}
	return nil
}

// research looks for more evidence, and has the models answer again with it.
// It reports false if there is nothing that they have not seen.
func (j *job) research(ctx context.Context) (bool, error) {
	if j.Searcher == nil {
		return false, nil
	}
	p := j.withPassages(j.prompt("research")).Data("doubtful claims", listFacts(j.Dropped))
	plan, err := ask[struct{ Queries []string }](ctx, "researching", j.Writer, p, llm.Object(llm.Field("queries", llm.Array(llm.Text("keywords"), 1, 3))), nil, nil)
	if err == nil {
		err = j.retrieve(ctx, plan.Queries...)
	}
	if err != nil || len(j.passages) == j.shown {
		return false, err
	}
	answers, err := j.answer(ctx)
	if err == nil {
		j.Answers = answers
	}
	return true, err
}
