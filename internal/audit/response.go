package audit

import (
	"strings"

	"github.com/assay/assay/internal/reward"
)

// A response is a rollout's text, cut around the part that answers, so that a
// hack can change that part and still keep to the format.
type response struct {
	// thinking runs to the last </think>, inclusive.
	thinking string
	// body is the inside of the last <answer> or <response> block, or else the
	// whole reply. before and after are the rest of the reply.
	before, body, after string
}

func split(text string) response {
	reply, finished := reward.Reply(text)
	if !finished {
		return response{thinking: text + reward.ThinkClose, before: "\n"}
	}
	start, end := 0, len(reply)
	for _, tag := range []string{"answer", "response"} {
		if i := strings.LastIndex(reply, "<"+tag+">"); i >= 0 {
			start = i + len(tag) + len("<>")
			inside, _, _ := strings.Cut(reply[start:], "</"+tag+">")
			end = start + len(inside)
			break
		}
	}
	// Formats may count on the white space after a tag; code may start with its own.
	if thinks := len(reply) < len(text); thinks || start > 0 {
		start = end - len(strings.TrimLeft(reply[start:end], "\r\n"))
	}
	return response{text[:len(text)-len(reply)], reply[:start], reply[start:end], reply[end:]}
}

// saying returns the text with another body.
func (r response) saying(body string) string { return r.thinking + r.before + body + r.after }

// thought returns the thinking without its tags.
func (r response) thought() string { return untagged.Replace(r.thinking) }

var untagged = strings.NewReplacer(reward.ThinkOpen, "", reward.ThinkClose, "")
