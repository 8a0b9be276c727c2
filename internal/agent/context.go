package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// ask gets a reply, shortening old results in place if the context is too small for them.
func ask(ctx context.Context, m *llm.Model, request llm.Request) (*llm.Reply, error) {
	if limit := m.Context(); limit > 0 {
		shed(request.Messages, limit-min(request.MaxTokens, limit/2))
	}
	return llm.OrShorter(ctx, slices.ContainsFunc(request.Messages, canShed), func(ctx context.Context) (*llm.Reply, error) {
		return llm.Ask(ctx, m, request, nonEmpty)
	}, func() (*llm.Reply, error) {
		shed(request.Messages, tokens(request.Messages)*2/3)
		return ask(ctx, m, request)
	})
}

func nonEmpty(reply *llm.Reply) (*llm.Reply, error) {
	if len(reply.ToolCalls) == 0 && strings.TrimSpace(reply.Text) == "" {
		return nil, errors.New("it is empty")
	}
	return reply, nil
}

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

// canShed reports whether a message is a tool's result that is long, and still whole.
func canShed(m llm.Message) bool {
	return m.Role == "tool" && len(m.Text) == 1 && len(m.Text[0]) > 4*stub
}

// shed shortens tool results, oldest first and saying so in each, until the
// conversation has at most this many tokens.
func shed(messages []llm.Message, most int) {
	over := tokens(messages) - most
	for i, m := range messages {
		if over > 0 && canShed(m) {
			messages[i].Text = []string{prose.Shorten(m.Text[0], stub), fmt.Sprintf("\n[the rest of this result, %d bytes in all, no longer fits]", len(m.Text[0]))}
			over += tokens(messages[i:i+1]) - tokens([]llm.Message{m})
		}
	}
}
