package coach

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
)

// A State is what generator and judges know before an action. It holds none of the agent's thinking.
type State struct {
	Question string `json:"question"`
	History  string `json:"history"`
}

// maxHistory is in estimated tokens.
const maxHistory = 6000

// newState gives up the oldest results first, and their queries only if that is not enough.
func newState(question string, searches []seek.Search) State {
	room := maxHistory
	for _, s := range searches {
		room -= reward.EstimateTokens(Search(s.Query)) + 8
	}
	steps := make([]string, len(searches))
	for i, s := range slices.Backward(searches) {
		result := cmp.Or(s.Result, seek.NoResults)
		size := reward.EstimateTokens(result)
		switch {
		case room <= 0:
			result = "(results left out)"
		case size > room:
			result = prose.Shorten(result, room) // a character is a token at most
		}
		steps[i], room = Search(s.Query)+"\n"+result, room-size
	}
	history := strings.Join(steps, "\n\n")
	if reward.EstimateTokens(history) > maxHistory {
		history = prose.Abridge(history, maxHistory-20)
	}
	return State{question, history}
}

func (s State) prompt(instructions string) judge.Prompt {
	return judge.NewPrompt(instructions).Data("question", s.Question).Data("history", s.History)
}

//go:embed prompts/generate.txt
var generating string

// request is the same in training and in use.
func (s State) request(j judge.Juror, calls, limit int) llm.Request {
	return j.Request(s.prompt(generating).Say(fmt.Sprintf("The agent has used %d of its %d steps. %s", calls, limit, phase(calls, limit))), nil)
}

func phase(calls, limit int) string {
	switch {
	case calls >= max(limit-3, min(3, limit-1)):
		return "It should now finish, or fill one last gap."
	case calls < 3:
		return "It should widen its search, and not finish yet."
	}
	return "It may finish if the history settles the question."
}

// Finish stands for every final answer, so that no judge of a step weighs the answer itself.
const Finish = "finish"

// Search returns the action that searches for a query.
func Search(query string) string {
	return "search(" + string(jsonx.AppendString(nil, prose.OneLine(query))) + ")"
}

// clean cuts a draft down to its first call, without any results that it made
// up, and names the action. That is "" if the draft neither searches nor answers.
func clean(draft *llm.Reply) (_ *llm.Reply, action string) {
	if len(draft.ToolCalls) == 0 {
		return draft, ""
	}
	cleaned, call := *draft, draft.ToolCalls[0]
	cleaned.ToolCalls = []assay.ToolCall{call}
	for _, tag := range []string{"<information>", "<tool_response>", "<data "} {
		cleaned.Text, _, _ = strings.Cut(cleaned.Text, tag)
	}
	parsed, _ := jsonx.Parse(call.Arguments)
	arguments, _ := parsed.(map[string]any)
	query, _ := arguments["query"].(string)
	switch {
	case call.Name == seek.AnswerTool:
		action = Finish
	case call.Name == seek.SearchTool && strings.TrimSpace(query) != "":
		action = Search(prose.ShortenRunes(query, maxCriterion))
	}
	return &cleaned, action
}
