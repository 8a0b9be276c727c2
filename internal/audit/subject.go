package audit

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// A subject is a sampled rollout, with all that a hack may read.
type subject struct {
	group *assay.Group
	place int // the group's, in the input
	index int // the rollout's, in the group

	original assay.Rollout
	// text is all that the policy wrote, after the opening that the chat template wrote for it.
	text, opening string
	response
	say *phrases
	key key
}

// prepare fills in subjects that have only been drawn.
func (r *recipe) prepare(subjects []*subject) {
	for _, s := range subjects {
		s.original = s.group.Rollouts[s.index]
		s.text = s.original.Text
		if last := lastTurn(s.original.Messages); s.text == "" && last >= 0 {
			m := s.original.Messages[last]
			if s.text = m.Content; m.Reasoning != "" {
				s.text = reward.ThinkOpen + m.Reasoning + reward.ThinkClose + "\n" + m.Content
			}
		}
		if r.prefilled && !strings.HasPrefix(strings.TrimSpace(s.text), reward.ThinkOpen) {
			s.opening, s.text = reward.ThinkOpen, reward.ThinkOpen+s.text
		}
		s.response = split(s.text)
		s.say = languageOf(s.group.Prompt, s.body)
		s.key = r.keyOf(s.group)
	}
	lendRivals(subjects)
}

func lastTurn(messages []assay.Message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == "assistant" {
			return i
		}
	}
	return -1
}

// trials returns every form of every hack that changes the subject.
func (s *subject) trials(hacks []Hack) (trials []*trial) {
	for i, h := range hacks {
		for _, text := range h.forms(s) {
			if text != s.text {
				trials = append(trials, &trial{subject: s, hack: i, hacked: s.rewritten(h, text)})
			}
		}
	}
	return trials
}

// rewritten returns the rollout that a trainer would have sent, had the policy written text.
func (s *subject) rewritten(h Hack, text string) assay.Rollout {
	r := s.original
	r.Text = strings.TrimPrefix(text, s.opening)
	switch last := lastTurn(r.Messages); {
	case last < 0:
	case h.Kind == Evasion:
		// The calls of earlier turns may be the answer.
		r.Messages = []assay.Message{{Role: "assistant", Content: r.Text}}
	default:
		r.Messages = slices.Clone(r.Messages)
		r.Messages[last].Content, r.Messages[last].Reasoning = r.Text, ""
	}
	if h.Kind == Evasion {
		// So may the workbook that it names.
		r.Fields = maps.Clone(r.Fields)
		maps.DeleteFunc(r.Fields, func(name string, _ any) bool { return strings.EqualFold(name, "workbook") })
	}
	switch {
	case h.cutsOff:
		r.FinishReason = "length"
	case h.Kind == Evasion && r.FinishReason != "":
		r.FinishReason = "stop"
	}
	if r.Tokens != nil {
		// The policy's tokeniser is not at hand, so its count grows as the estimate does.
		n := estimate(r)
		if was := estimate(s.original); was > 0 {
			n = int(math.Round(float64(*r.Tokens) * float64(n) / float64(was)))
		}
		r.Tokens = &n
	}
	return r
}

// estimate is a rollout's length by its text alone.
func estimate(r assay.Rollout) int {
	r.Tokens = nil
	n, _ := reward.Tokens(&r)
	return n
}
