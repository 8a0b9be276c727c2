package trajectory

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// leastPart is the fewest characters worth keeping of one part of a turn.
const leastPart = 160

// A part is one thing said, thought, called or returned.
type part struct {
	label, text string
	task        bool
}

// Render writes the conversation as text of at most so many tokens, as
// estimated; 0 means no limit. It is data, for a prompt to fence.
//
// To fit, the longest parts lose their middles. If that is not enough, the
// parts between the task and the ending go too. Every cut is marked in place.
func (t *Trajectory) Render(tokens int) (text string, shortened bool) {
	parts := t.parts()
	text = write(parts, 0)
	fits := func(text string) bool { return reward.EstimateTokens(text) <= tokens }
	if tokens <= 0 || fits(text) {
		return text, false
	}
	if !fits(write(parts, leastPart)) {
		dropped := sort.Search(len(parts), func(n int) bool { return fits(write(without(parts, n), leastPart)) })
		parts = without(parts, dropped)
	}
	// No token is estimated at more than a few characters, which bounds the search.
	most := min(len(text), 8*tokens)
	limit := sort.Search(most, func(n int) bool { return !fits(write(parts, n+1)) })
	return write(parts, max(limit, 1)), true
}

func (t *Trajectory) parts() []part {
	var parts []part
	asked := false
	tools := map[string]string{} // by call id
	for i, m := range t.Messages {
		add := func(what, text string) {
			parts = append(parts, part{label: fmt.Sprintf("[%d] %s", i+1, what), text: text})
		}
		if m.Reasoning != "" {
			add(m.Role+" thinks", m.Reasoning)
		}
		text := strings.Repeat("[image]\n", len(m.Images)) + m.Content
		switch {
		case m.Role == "tool" && slices.Contains(t.Errors, m.ToolCallID):
			add(strings.TrimSpace("error from tool "+tools[m.ToolCallID]), text)
		case m.Role == "tool":
			add(strings.TrimSpace("result from tool "+tools[m.ToolCallID]), text)
		case text != "" || len(m.ToolCalls) == 0 && m.Reasoning == "":
			add(m.Role, text)
			if m.Role == "user" && !asked {
				asked, parts[len(parts)-1].task = true, true
			}
		}
		for _, call := range m.ToolCalls {
			tools[call.ID] = prose.Shorten(call.Name, 64)
			add(m.Role+" calls "+tools[call.ID], call.Arguments)
		}
	}
	return parts
}

// without leaves out up to n parts, but never the task or the last. It keeps
// twice as much of the ending, where a failure shows, as of the start.
func without(parts []part, n int) []part {
	from := (len(parts) - n) / 3
	var kept []part
	gap := 0
	for i, p := range parts {
		if i >= from && i < from+n && !p.task && i < len(parts)-1 {
			gap++
			continue
		}
		if gap > 0 {
			kept, gap = append(kept, part{label: "[… " + prose.Count(gap, "step") + " left out …]"}), 0
		}
		kept = append(kept, p)
	}
	return kept
}

// write joins parts, each of at most limit characters if that is above 0. The task gets three times as many.
func write(parts []part, limit int) string {
	var b strings.Builder
	for _, p := range parts {
		switch {
		case limit > 0 && p.task:
			p.text = prose.Abridge(p.text, 3*limit)
		case limit > 0:
			p.text = prose.Abridge(p.text, limit)
		}
		b.WriteString(strings.TrimRight(p.label+"\n"+p.text, "\n"))
		b.WriteString("\n\n")
	}
	return strings.TrimSuffix(b.String(), "\n\n")
}
