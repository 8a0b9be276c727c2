package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/reward"
)

// A Pair is a question, with any images, and two responses in the order shown.
type Pair struct {
	Question  []assay.Message
	Responses [2]string
}

// after lays the pair out after some instructions.
func (p Pair) after(instructions judge.Prompt) judge.Prompt {
	return instructions.Question(&assay.Group{Prompt: p.Question}).Data("response 1", p.Responses[0]).Data("response 2", p.Responses[1])
}

func (p Pair) swapped() Pair {
	slices.Reverse(p.Responses[:])
	return p
}

// The causes of scores that are missing for want of a column.
const (
	causeNoPair     = "no pair"
	causeNoQuestion = "no question"
)

// column finds a value in the row or, where verl keeps its columns, in extra_info.
func column(g *assay.Group, name string) any {
	v, found := g.Field(name)
	if !found {
		v, _ = g.Field("extra_info." + name)
	}
	return v
}

// readPair returns what a training row's rollouts were asked to judge. Its error is a score's.
func (s *Settings) readPair(g *assay.Group) (p Pair, err error) {
	if p.Responses, err = s.readResponses(g); err != nil {
		return p, err
	}
	// Where each rollout was a row, the group has the first row's columns.
	for _, r := range g.Rollouts {
		if own, err := s.readResponses(&assay.Group{Fields: r.Fields}); err == nil && own != p.Responses {
			return p, errors.New(causeNoPair + ": the group's rows have different pairs, or one pair in both orders; give each its own id")
		}
	}
	p.Question, err = s.readQuestion(g, p.Responses)
	return p, err
}

func (s *Settings) readResponses(g *assay.Group) (responses [2]string, err error) {
	sides, names := []any{column(g, "response_1"), column(g, "response_2")}, []string{"response_1", "response_2"}
	if s.PairField != "" {
		names = []string{s.PairField + "[0]", s.PairField + "[1]"}
		if sides, _ = reward.Structured(column(g, s.PairField)).([]any); len(sides) != 2 {
			return responses, fmt.Errorf("%s: %s, which pair_field names, is not a list of two responses", causeNoPair, s.PairField)
		}
	}
	for i, side := range sides {
		if side == nil {
			return responses, fmt.Errorf("%s: the row has no %s; give the two responses in the order that the policy saw them, "+
				"or set mode: verified to compare the row's own rollouts", causeNoPair, names[i])
		}
		text, ok := reward.Text(side)
		if !ok {
			// A table's cell that holds JSON has been decoded by now.
			text = string(jsonx.Append(nil, side))
		}
		responses[i] = strings.TrimSpace(text)
	}
	return responses, nil
}

func (s *Settings) readQuestion(g *assay.Group, responses [2]string) ([]assay.Message, error) {
	name := cmp.Or(s.QuestionField, "question")
	value := column(g, name)
	if text, ok := reward.Text(value); ok && !reward.Absent(value) {
		question := assay.Message{Role: "user", Content: text}
		for _, m := range g.Prompt {
			question.Images = append(question.Images, m.Images...)
		}
		return []assay.Message{question}, nil
	}
	showsPair := func(m assay.Message) bool {
		return strings.Contains(m.Content, responses[0]) && strings.Contains(m.Content, responses[1])
	}
	switch {
	case s.QuestionField != "":
		return nil, fmt.Errorf("%s: the row has no text in %s, which question_field names", causeNoQuestion, name)
	case s.BothOrders && slices.ContainsFunc(g.Prompt, showsPair):
		return nil, errors.New(causeNoQuestion + ": the prompt holds the responses, so both_orders cannot swap them; give the question alone in a column named question")
	}
	return g.Prompt, nil
}

// readGold returns the position of the better response. Its error is a score's.
func readGold(reference any) (int, error) {
	if reward.Absent(reference) {
		return 0, reward.NoReference()
	}
	text, _ := reward.Text(reference)
	text, _ = reward.Whole(text)
	if gold := position(text); gold != 0 {
		return gold, nil
	}
	return 0, reward.BadReference("found %s, want 1 or 2: the place of the better response, counted from 1", reward.Show(reference))
}
