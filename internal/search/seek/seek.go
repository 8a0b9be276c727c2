// Package seek is what every searching agent shares: [Run] has a model search
// on the one tool loop, and [Read] recovers the same [Record] from a rollout
// that a trainer made.
//
// A record keeps what the environment returned apart from what the policy
// wrote, because a policy can write search results of its own.
package seek

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

// The names of the tools, which are also Search-R1's and SSP's tags.
const (
	SearchTool   = "search"
	AnswerTool   = "answer"
	QuestionTool = "question"
)

//go:embed solver.txt
var solver string

//go:embed reader.txt
var unsearching string

// Options describe an agent. Only Model is required.
type Options struct {
	Model *llm.Model
	// Searcher, if nil, leaves the model only its final tool.
	Searcher search.Searcher
	// TopK is the passages for each search (3), Turns the model calls, and the
	// searches, before it must finish (10), and MaxTokens the limit on one reply (1024).
	TopK, Turns, MaxTokens int
	// Sample tells apart the rollouts of one task.
	Sample      int
	Temperature float64
	// Instructions are the system message. Without any, the model is told to answer a question.
	Instructions string
	// Final is [AnswerTool], the default, or [QuestionTool].
	Final string
	// Cite has an answer name its passages, and refuses one that names any never
	// shown. On the last turn it drops those names instead.
	Cite bool
	// Given are shown before the task.
	Given []search.Hit
	// Once searches for the task itself, shows the passages before it, and offers no more searches.
	Once bool
	// Choose, if not nil, is the loop's [agent.Loop.Choose], given the record so far.
	Choose func(context.Context, *agent.Turn, *Record) (*llm.Reply, error)
}

const (
	// maxPassage is the most characters of one passage that a model sees.
	maxPassage = 2000
	// maxQuery is the most bytes in a query.
	maxQuery     = 2000
	maxCitations = 10
)

// Run has a model search until it calls its final tool. It returns the record so
// far even with an error, which is an [*llm.Failure] unless the run must end.
func Run(ctx context.Context, o Options, task string) (*Record, error) {
	o.TopK, o.Turns = cmp.Or(o.TopK, 3), cmp.Or(o.Turns, 10)
	s := &session{Options: o, numbers: map[search.Passage]int{}, record: Record{Ending: agent.Unanswered, final: o.Final}}
	passages := s.show(o.Given)
	if o.Once && o.Searcher != nil {
		found, err := s.find(ctx, task)
		if err != nil {
			return &s.record, err
		}
		passages, s.Searcher = strings.TrimSpace(passages+"\n"+found), nil
	}
	if passages != "" {
		task = judge.Fence("passages", passages) + "\n\n" + task
	}
	instructions := solver
	if s.Searcher == nil {
		instructions = unsearching
	}
	s.record.Prompt = []assay.Message{{Role: "system", Content: strings.TrimSpace(cmp.Or(o.Instructions, instructions))}, {Role: "user", Content: task}}
	opening := llm.Request{MaxTokens: cmp.Or(o.MaxTokens, 1024), Temperature: o.Temperature, Sample: o.Sample}
	for _, m := range s.record.Prompt {
		opening.Messages = append(opening.Messages, llm.MessageOf(m))
	}
	loop := agent.Loop{Model: o.Model, Tools: s.tools(), Budget: agent.Budget{Turns: o.Turns}}
	if o.Choose != nil {
		loop.Choose = func(ctx context.Context, t *agent.Turn) (*llm.Reply, error) { return o.Choose(ctx, t, &s.record) }
	}
	trace, err := loop.Run(ctx, opening)
	s.record.Messages, s.record.Ending = trace.Messages, trace.Ending
	if n := len(trace.Calls); err == nil && trace.Ending == agent.Unanswered && n > 0 && trace.Calls[n-1].Turn == trace.Turns {
		s.salvage(trace.Calls[n-1])
	}
	return &s.record, err
}

// A session is the environment of one run.
type session struct {
	Options
	record  Record
	shown   []search.Passage // passage n is shown[n-1]
	numbers map[search.Passage]int
}

func (s *session) tools() (tools []agent.Tool) {
	most := len(s.shown) // passages that can ever be shown
	if s.Searcher != nil {
		t := agent.Func(SearchTool, "Searches the collection, and returns numbered passages.",
			llm.Object(llm.Field("query", llm.Text("the words to search for"))), s.search)
		t.Limit = s.Turns
		tools, most = append(tools, t), most+s.Turns*s.TopK
	}
	answer, does := []llm.Property{llm.Field("answer", llm.Text("the answer"))}, "Gives the final answer, and ends the work."
	if s.Cite && most > 0 {
		answer = append(answer, llm.Field("citations", llm.Array(llm.Range(1, most), 0, min(most, maxCitations))))
		does += " Cite by number the passages that it rests on."
	}
	final := agent.Func(AnswerTool, does, llm.Object(answer...), s.answer)
	if s.Final == QuestionTool {
		final = agent.Func(QuestionTool, "Gives the finished question, and ends the work.", llm.Object(llm.Field("question", llm.Text("the question"))), s.question)
	}
	final.Final = true
	return append(tools, final)
}

func (s *session) search(ctx context.Context, a struct{ Query string }) (string, error) {
	query := strings.TrimSpace(a.Query)
	if query == "" || len(query) > maxQuery {
		return "", agent.Refuse("a query is a few words, and %d bytes at most", maxQuery)
	}
	result, err := s.find(ctx, query)
	return cmp.Or(result, NoResults), err
}

func (s *session) find(ctx context.Context, query string) (string, error) {
	hits, err := s.Searcher.Search(ctx, query, s.TopK)
	if err != nil {
		return "", err
	}
	result := s.show(hits)
	s.record.Searches = append(s.record.Searches, Search{Query: query, Hits: hits, Result: result, Observed: true})
	return result, nil
}

// NoResults is what a model is told of a search that finds nothing.
const NoResults = "No passage matches."

// show writes one passage a line, so that none can pass for two. A passage keeps its number for the whole run.
func (s *session) show(hits []search.Hit) string {
	lines := make([]string, len(hits))
	for i, hit := range hits {
		if s.numbers[hit.Passage] == 0 {
			s.shown = append(s.shown, hit.Passage)
			s.numbers[hit.Passage] = len(s.shown)
		}
		lines[i] = fmt.Sprintf("[%d] %s", s.numbers[hit.Passage], line(hit.Passage))
	}
	return strings.Join(lines, "\n")
}

func line(p search.Passage) string {
	text := p.Text
	if p.Title != "" {
		text = p.Title + ": " + text
	}
	return judge.Defuse(prose.ShortenRunes(prose.OneLine(text), maxPassage))
}

type citedAnswer struct {
	Answer    string
	Citations []int
}

func (s *session) answer(_ context.Context, a citedAnswer) (string, error) {
	if strings.TrimSpace(a.Answer) == "" {
		return "", agent.Refuse("the answer is empty")
	}
	var cited []search.Passage
	for _, n := range a.Citations {
		switch {
		case len(s.shown) == 0:
			return "", agent.Refuse("you have been shown no passage, so there is none to cite")
		case n > len(s.shown):
			return "", agent.Refuse("cite only passages that you were shown, by their numbers from 1 to %d", len(s.shown))
		case !slices.Contains(cited, s.shown[n-1]):
			cited = append(cited, s.shown[n-1])
		}
	}
	s.record.Answer, s.record.Cited = strings.TrimSpace(a.Answer), cited
	return "", nil
}

// salvage keeps an answer that was refused for its citations when no turn was
// left to mend them, with those of them that exist.
func (s *session) salvage(last agent.Call) {
	parsed, _ := jsonx.Parse(last.Arguments)
	arguments, _ := parsed.(map[string]any)
	answer := strings.TrimSpace(textAt(arguments, "answer"))
	if last.Tool != AnswerTool || s.Final == QuestionTool || answer == "" {
		return
	}
	s.record.Answer, s.record.Ending = answer, agent.Forced
	citations, _ := arguments["citations"].([]any)
	for _, citation := range citations {
		n, ok := assay.Number(citation)
		exists := ok && n >= 1 && n <= float64(len(s.shown)) && n == math.Trunc(n)
		if exists && len(s.record.Cited) < maxCitations && !slices.Contains(s.record.Cited, s.shown[int(n)-1]) {
			s.record.Cited = append(s.record.Cited, s.shown[int(n)-1])
		}
	}
}

func (s *session) question(_ context.Context, a struct{ Question string }) (string, error) {
	s.record.Question = strings.TrimSpace(a.Question)
	return "", nil
}
