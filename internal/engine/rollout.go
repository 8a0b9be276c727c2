package engine

import (
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// prepared returns the group with each rollout's Text as the policy wrote it
// in full, so that no reward needs to know how the trainer delivered it.
func (e *Engine) prepared(g *assay.Group) *assay.Group {
	view := g
	for i := range g.Rollouts {
		r := &g.Rollouts[i]
		text := r.Text
		if text == "" {
			text = lastTurn(r.Messages)
		}
		if e.prefilled && !r.NoText && !strings.HasPrefix(strings.TrimSpace(text), reward.ThinkOpen) {
			text = reward.ThinkOpen + text
		}
		if text == r.Text {
			continue
		}
		if view == g {
			view = new(*g)
			view.Rollouts = slices.Clone(g.Rollouts)
		}
		view.Rollouts[i].Text = text
	}
	return view
}

// lastTurn returns the last assistant message, with its reasoning put back.
func lastTurn(messages []assay.Message) string {
	for _, m := range slices.Backward(messages) {
		switch {
		case m.Role != "assistant":
		case m.Reasoning != "":
			return reward.ThinkOpen + m.Reasoning + reward.ThinkClose + "\n" + m.Content
		default:
			return m.Content
		}
	}
	return ""
}
