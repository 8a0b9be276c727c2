package toolplan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/settings"
)

// A Tool is a way to get a picture. It is described to models, and never run.
type Tool struct {
	Name   string   `key:"name" required:"" help:"The tool_name of a call."`
	Params []string `key:"params" help:"The parameters that a call must give. One named image_id must name a supplied image."`
	Use    string   `key:"use" required:"" help:"What the tool does, and when it is the right one."`
}

// imageParam is the parameter that names one of an item's images.
const imageParam = "image_id"

func standardTools() []Tool {
	return []Tool{
		{"reference", []string{imageParam}, "Shows a supplied image. Right when one already shows what is wanted."},
		{"search", []string{"query"}, "Finds a photograph. Right for a real place, person or product that no supplied image shows."},
		{"diffusion", []string{"prompt"}, "Generates a picture. Right when it is imagined or generic, and need not be factual."},
		{"code", []string{"spec"}, "Draws a chart from its kind and data. Right when numbers or functions should be plotted."},
		{"edit", []string{imageParam, "prompt"}, "Alters a supplied image. Right when one needs marking or changing."},
	}
}

// A syntax says what a call looks like.
type syntax struct {
	open, close string
	tools       []Tool
}

func newSyntax(opening, closing string, tools []Tool) (*syntax, error) {
	for _, tag := range [][2]string{{"open_tag", opening}, {"close_tag", closing}} {
		if strings.Trim(tag[1], "[]{}:, \t") == "" || strings.ContainsAny(tag[1], "\"\\\r\n") {
			return nil, settings.Errorf(tag[0], "%q could be part of a call's JSON; use a tag such as <image>, with no quote, backslash or line break", tag[1])
		}
	}
	if strings.Contains(opening, closing) || strings.Contains(closing, opening) {
		return nil, settings.Errorf("close_tag", "%q cannot be told from open_tag, %q; neither may contain the other", closing, opening)
	}
	if len(tools) == 0 {
		tools = standardTools()
	}
	s := &syntax{opening, closing, tools}
	for i, t := range tools {
		switch {
		case t.Name == "" || t.Name != strings.TrimSpace(t.Name):
			return nil, settings.Errorf("tools", "the name %q is empty, or has space around it", t.Name)
		case s.tool(t.Name) != &tools[i]:
			return nil, settings.Errorf("tools", "%s is listed twice", t.Name)
		}
	}
	return s, nil
}

// tool returns the tool of a name in any letter case, or nil.
func (s *syntax) tool(name string) *Tool {
	i := slices.IndexFunc(s.tools, func(t Tool) bool { return strings.EqualFold(t.Name, strings.TrimSpace(name)) })
	if i < 0 {
		return nil
	}
	return &s.tools[i]
}

func (s *syntax) names() []string {
	names := make([]string, len(s.tools))
	for i, t := range s.tools {
		names[i] = t.Name
	}
	return names
}

// manual describes the calls, in the same words to the planner and its judges.
func (s *syntax) manual() string {
	var b strings.Builder
	fmt.Fprintf(&b, "A call stands in the text where its picture would appear, outside any code fence:\n"+
		`%s{"tool_name": "…", "description": "what the picture shows", "params": {…}}%s`+"\nThe tools, with the params that each requires:\n", s.open, s.close)
	for _, t := range s.tools {
		fmt.Fprintf(&b, "- %s(%s): %s\n", t.Name, strings.Join(t.Params, ", "), t.Use)
	}
	return b.String()
}
