package seek

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/search"
)

// A Record is one episode of searching.
type Record struct {
	Searches []Search
	// Answer is the last answer given, and Question the first question. Either is "" if there was none.
	Answer, Question string
	// Messages are the rollout's, with results as tool turns.
	Messages []assay.Message
	// Claimed counts the <information> blocks in the policy's own text. They are never evidence.
	Claimed int

	// Only [Run] sets the rest. Prompt holds the messages that come before Messages.
	Prompt []assay.Message
	Cited  []search.Passage
	Ending agent.Ending

	final string
}

// A Search is one query, and what came of it.
type Search struct {
	Query string
	// Observed reports that the environment replied, if only with nothing.
	// Without it Hits and Result are empty.
	Observed bool
	// Hits is nil where only the text of the result is known.
	Hits []search.Hit
	// Result is the passages as text, or "" if there were none.
	// Where one reply served several queries, the first of them has it.
	Result string
}

// Queries returns each query in order, repeats included.
func (r *Record) Queries() []string {
	queries := make([]string, len(r.Searches))
	for i, s := range r.Searches {
		queries[i] = s.Query
	}
	return queries
}

// Observed reports whether the environment replied to any search.
func (r *Record) Observed() bool {
	return slices.ContainsFunc(r.Searches, func(s Search) bool { return s.Observed })
}

// Evidence joins all that the environment returned. It is "" if that is nothing.
func (r *Record) Evidence() string {
	var results []string
	for _, s := range r.Searches {
		if s.Result != "" && !slices.Contains(results, s.Result) {
			results = append(results, s.Result)
		}
	}
	return strings.Join(results, "\n")
}

// Field is the response's column in which an environment records its searches:
// a list of {"query", "hits": [{"id", "title", "text"}]}, of {"query", "result"},
// or of results as text, one for each query of the rollout.
const Field = "searches"

// Rollout returns the record as a rollout that [Read] and every reward can read.
// Its text is the answer or the question in its tag, which is empty if none was given.
func (r *Record) Rollout() assay.Rollout {
	searches := []any{}
	for _, s := range r.Searches {
		entry := map[string]any{"query": s.Query}
		if s.Observed && (s.Hits != nil || s.Result == "") {
			hits := make([]any, len(s.Hits))
			for i, hit := range s.Hits {
				hits[i] = map[string]any{"id": hit.ID, "title": hit.Title, "text": hit.Text}
			}
			entry["hits"] = hits
		} else if s.Observed {
			entry["result"] = s.Result
		}
		searches = append(searches, entry)
	}
	tag, text := cmp.Or(r.final, AnswerTool), r.Answer
	if tag == QuestionTool || r.Answer == "" && r.Question != "" {
		tag, text = QuestionTool, r.Question
	}
	return assay.Rollout{Text: "<" + tag + ">" + text + "</" + tag + ">", Messages: r.Messages, Fields: map[string]any{Field: searches}}
}
