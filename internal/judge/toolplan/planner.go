package toolplan

import (
	"context"
	_ "embed" // for the prompt
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
)

//go:embed prompts/planner.txt
var plannerPrompt string

// A Planner answers items with the model under test. That takes one call
// each, since no tool runs.
type Planner struct {
	// Settings, on which New has been called, give the tags and the tools.
	Settings *Settings
	Model    *llm.Model
	// Captions stand in for the images. They do anyway if the model is also a
	// judge, and the judges read captions.
	Captions  bool
	MaxTokens int

	examples []example
}

type example struct {
	item  *assay.Group
	turns []llm.Message
}

// Check says what keeps the judges from using an item. Call it only after New.
func (s *Settings) Check(g *assay.Group) error {
	_, err := s.convene(judge.Juror{}, g)
	return err
}

// Check says what keeps the planner or the judges from using an item.
func (p *Planner) Check(g *assay.Group) error {
	if _, _, err := p.pose(g); err != nil {
		return err
	}
	return p.Settings.Check(g)
}

// Learn adds an item and its first response as a worked example, which is
// shown by its captions, so that the pictures attached are the real item's alone.
func (p *Planner) Learn(g *assay.Group) error {
	it, err := readItem(g, p.Settings.DocumentsField)
	if err != nil {
		return err
	}
	v, err := it.view(true)
	if err != nil {
		return err
	}
	answer, _ := reward.Reply(g.Rollouts[0].Text)
	if answer = strings.TrimSpace(answer); answer == "" {
		return errors.New("it has no answer to learn from")
	}
	for _, c := range p.Settings.syntax.parse(answer, it.ids()).calls {
		if c.invalid != "" {
			return fmt.Errorf("call %d of its answer is invalid: %s", c.number, c.invalid)
		}
	}
	_, turns := conversation(g, v)
	p.examples = append(p.examples, example{g, append(turns, llm.Message{Role: "assistant", Text: []string{answer}})})
	return nil
}

// Answer returns the model's answer to an item that passes [Planner.Check]. An
// example with the item's own query is left out. The error is as from [llm.Ask].
func (p *Planner) Answer(ctx context.Context, g *assay.Group) (string, error) {
	system, turns, err := p.pose(g)
	if err != nil {
		return "", err
	}
	messages := []llm.Message{{Role: "system", Text: slices.Concat([]string{plannerPrompt, p.Settings.syntax.manual()}, system)}}
	for _, e := range p.examples {
		if !slices.EqualFunc(e.item.Prompt, g.Prompt, func(a, b assay.Message) bool { return a.Content == b.Content }) {
			messages = append(messages, e.turns...)
		}
	}
	request := llm.Request{Messages: append(messages, turns...), MaxTokens: p.MaxTokens}
	return llm.Ask(ctx, p.Model, request, func(reply *llm.Reply) (string, error) { return reply.Text, nil })
}

func (p *Planner) pose(g *assay.Group) (system []string, turns []llm.Message, err error) {
	it, err := readItem(g, p.Settings.DocumentsField)
	if err != nil {
		return nil, nil, err
	}
	judges := slices.ContainsFunc(p.Settings.jurors, func(j judge.Juror) bool { return j.Model.Label() == p.Model.Label() })
	v, err := it.view(p.Captions || judges && p.Settings.Captions)
	system, turns = conversation(g, v)
	return system, turns, err
}

// conversation returns the row's system text and its other turns, with the
// documents and images leading the user's first. The query is the planner's
// task and not its data, so it alone has no fence.
func conversation(g *assay.Group, v view) (system []string, turns []llm.Message) {
	lead := []string{judge.Fence("documents", v.documents), "\n\n", judge.Fence("images", v.images), "\n\n"}
	for _, m := range g.Prompt {
		text := judge.Defuse(m.Content)
		switch {
		case m.Role == "system" || m.Role == "developer":
			system = append(system, "\n", text)
		case m.Role == "user" && lead != nil:
			turns, lead = append(turns, llm.Message{Role: m.Role, Text: append(lead, text), Images: v.uris}), nil
		default:
			turns = append(turns, llm.Message{Role: m.Role, Text: []string{text}, ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID})
		}
	}
	return system, turns
}
