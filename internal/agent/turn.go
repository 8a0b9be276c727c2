package agent

import (
	"cmp"
	"context"
	"slices"

	"github.com/assay/assay/internal/llm"
)

// A Turn is a loop that waits for [Loop.Choose]. It is good until that returns.
type Turn struct {
	// Number counts the turns before this one.
	Number  int
	episode *episode
}

// A Draft says how one reply departs from the loop's own. The zero Draft does not.
type Draft struct {
	Model *llm.Model
	// Note follows the conversation as a user's message, for this reply only.
	Note        string
	Temperature *float64
}

// Draft asks for a reply without acting on it. It may be called concurrently.
func (t *Turn) Draft(ctx context.Context, d Draft) (*llm.Reply, error) {
	request := t.episode.request
	request.Messages = slices.Clone(request.Messages)
	if d.Note != "" {
		request.Messages = append(request.Messages, llm.Message{Role: "user", Text: []string{d.Note}})
	}
	if d.Temperature != nil {
		request.Temperature = *d.Temperature
	}
	return ask(ctx, cmp.Or(d.Model, t.episode.Model), request)
}
