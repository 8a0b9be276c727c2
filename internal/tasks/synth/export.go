package synth

import (
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
)

// An Example is a trajectory as a row of a conversational data set. What the
// environment wrote is never in an assistant's turn, so a loss on those turns masks it.
type Example struct {
	ID       string        `json:"id"`
	Messages []export.Turn `json:"messages"`
	Tools    any           `json:"tools,omitempty"`
	// Tokens is the length of the whole conversation, estimated unless the rollout gives more.
	Tokens int `json:"tokens"`
}

// Export returns a correct rollout as an example, or else why it is not one to imitate.
func Export(g *assay.Group, r *assay.Rollout) (_ *Example, flaw string) {
	record := seek.Read(&assay.Rollout{Messages: r.Messages})
	switch {
	case reward.IsCutOff(r):
		return nil, "cut off"
	case len(g.Prompt) == 0:
		return nil, "no prompt"
	case len(r.Messages) < 2 && seek.Read(r).Claimed > 0:
		return nil, "one flat text, whose tool output cannot be masked"
	case !record.Observed():
		return nil, "no search"
	case malformed(r, record) != "":
		return nil, "malformed"
	}
	e := &Example{ID: g.ID}
	if tools, ok := g.Field("tools"); ok {
		e.Tools = reward.Structured(tools)
	}
	messages := slices.Concat(g.Prompt, r.Messages)
	for _, m := range messages {
		if m.Role == "tool" && strings.HasPrefix(m.Content, "Error: ") {
			return nil, "a call was refused"
		}
		e.Tokens += reward.EstimateTokens(m.Reasoning + m.Content)
		for _, call := range m.ToolCalls {
			e.Tokens += reward.EstimateTokens(call.Name + call.Arguments)
		}
	}
	if e.Messages, flaw = export.Turns(messages); flaw == export.MalformedCall {
		return nil, "malformed"
	} else if flaw != "" {
		return nil, flaw
	}
	if r.Tokens != nil {
		e.Tokens = max(e.Tokens, *r.Tokens)
	}
	return e, ""
}
