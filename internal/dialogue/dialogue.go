// Package dialogue predicts a user's next message, after OnePred.
//
// A [Loop] has a policy read a dialogue one turn at a time. Each call holds the
// policy's last memory and one turn, so its size does not grow with the
// dialogue, and the last call also asks for three candidates. The next_query
// reward, [Settings], gives the whole rollout one value,
//
//	0.9·J + 0.1·F
//
// where J is the best candidate's grade and F is for the form of every turn.
// One value makes one advantage, which all the turns share.
//
// The prompts are ours, and we depart from the authors' code in these ways:
//
//   - A judge does not see the memory unless the recipe says so.
//   - When judges split evenly, the lower grade stands.
//   - A grade is one of five under a schema, so there is nothing to snap.
//   - The loop and the reward read the same block, the last. Without one, the memory stays as it was.
//   - A failed judge gives a missing score, never 0, and a list is shuffled for each judge.
//   - A candidate is compared with the true query before it is cut to one question too.
//   - The filters know Chinese as well, and a recipe can add to them.
//   - Tokens are estimated, and a long query or response is abridged.
package dialogue

import (
	"strings"

	"github.com/assay/assay"
)

// A Turn is one exchange between a user and an assistant.
type Turn struct {
	Query, Response string
	// Feedback is what the user did with the response, such as "liked". It may be empty.
	Feedback string
}

// A Dialogue is a conversation so far.
type Dialogue struct {
	ID    string
	Turns []Turn
	// Next is what the user said next, or "" if that is not known. No policy sees it.
	Next string
	// Fields are the row's other columns.
	Fields map[string]any
}

// Group returns the dialogue and its rollouts as the reward takes them.
func (d *Dialogue) Group(rollouts []assay.Rollout) *assay.Group {
	g := &assay.Group{ID: d.ID, Rollouts: rollouts, Fields: d.Fields}
	if d.Next != "" {
		g.Reference = d.Next
	}
	for _, t := range d.Turns {
		g.Prompt = append(g.Prompt, assay.Message{Role: "user", Content: t.Query}, assay.Message{Role: "assistant", Content: t.Response})
	}
	return g
}

// queries returns what the user said in a conversation.
func queries(conversation []assay.Message) (said []string) {
	for _, m := range conversation {
		if text := strings.TrimSpace(m.Content); m.Role == "user" && text != "" {
			said = append(said, text)
		}
	}
	return said
}
