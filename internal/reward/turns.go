package reward

import (
	"slices"
	"strings"

	"github.com/assay/assay"
)

// Said returns a text's [Reply], trimmed. It is empty if the thinking never ends.
func Said(text string) string {
	reply, _ := Reply(text)
	return strings.TrimSpace(reply)
}

// Turns returns a rollout's messages, ending in the reply that rules read. A text
// that came beside them has the last word: unless it only repeats them, it takes
// the place of a closing assistant turn's content, or else follows them.
func Turns(r *assay.Rollout) []assay.Message {
	n := len(r.Messages)
	if r.Text == "" || n == 0 {
		return r.Messages
	}
	last, reply := r.Messages[n-1], Said(r.Text)
	isTurn := slices.ContainsFunc(r.Messages, func(m assay.Message) bool { return m.Role == "assistant" && Said(m.Content) == reply })
	if last.Role != "assistant" {
		if reply == "" || isTurn {
			return r.Messages
		}
		return append(slices.Clip(r.Messages), assay.Message{Role: "assistant", Content: r.Text})
	}
	switch closing := Said(last.Content); {
	case closing == reply, closing == "" && isTurn, closing != "" && strings.Contains(reply, closing) && holdsTurns(r.Text, r.Messages):
		return r.Messages
	}
	last.Content, last.Reasoning = r.Text, ""
	return append(r.Messages[:n-1:n-1], last)
}

// holdsTurns reports whether a text is a whole conversation laid flat, as some
// trainers give it: what the assistant and its tools said is there, in order.
func holdsTurns(text string, messages []assay.Message) bool {
	for _, m := range messages {
		if m.Role != "assistant" && m.Role != "tool" {
			continue
		}
		var found bool
		if _, text, found = strings.Cut(text, Said(m.Content)); !found {
			return false
		}
	}
	return true
}
