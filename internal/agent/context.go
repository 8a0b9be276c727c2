package agent

import (
	"fmt"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// tokens estimates the size of a conversation.
func tokens(messages []llm.Message) (n int) {
	for _, m := range messages {
		for _, piece := range m.Text {
			n += reward.EstimateTokens(piece)
		}
		for _, call := range m.ToolCalls {
			n += reward.EstimateTokens(call.Arguments)
		}
	}
	return n
}

// stub is the most characters that stay of a result that is shed.
const stub = 200

// shed shortens tool results, oldest first and saying so in each, until the
// conversation has at most this many tokens. It reports whether it changed any.
func shed(messages []llm.Message, most int) (changed bool) {
	over := tokens(messages) - most
	for i, m := range messages {
		if over <= 0 {
			break
		}
		if m.Role != "tool" || len(m.Text) != 1 || len(m.Text[0]) <= 4*stub {
			continue
		}
		messages[i].Text = []string{prose.Shorten(m.Text[0], stub), fmt.Sprintf("\n[the rest of this result, %d bytes in all, no longer fits]", len(m.Text[0]))}
		over, changed = over-tokens([]llm.Message{m})+tokens(messages[i:i+1]), true
	}
	return changed
}
