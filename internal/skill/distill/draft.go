package distill

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skill"
)

type draft struct {
	Description string
	Sections    []struct{ Heading, Content string }
}

// Draft has the model write a starting skill for a kind of work, with no trajectory in sight.
func (d *Distiller) Draft(ctx context.Context, name, work string) (s *skill.Skill, err error) {
	section := llm.Object(llm.Field("heading", llm.Text("a few words")), llm.Field("content", llm.Text("instructions")))
	schema := llm.Object(llm.Field("description", llm.Text("one sentence")), llm.Field("sections", llm.Array(section, 1, 6)))
	p := judge.NewPrompt(instructions("draft")).Data("kind of work", work)
	written, err := judge.Ask(ctx, d.asker(0).Juror, p, schema, func(written *draft) error {
		if _, err := written.skill(name); err != nil {
			return errors.New("a skill needs a description of at most 1024 characters, fewer than 500 lines, and no link to a file")
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("drafting the skill: %w", err)
	}
	return written.skill(name)
}

// skill writes the front matter itself, so that the model cannot get it wrong.
func (d *draft) skill(name string) (*skill.Skill, error) {
	// The format's own validator ends the front matter at any "---".
	description := strings.NewReplacer("---", "—", "<", "", ">", "").Replace(prose.OneLine(d.Description))
	var b strings.Builder
	fmt.Fprintf(&b, "---\nname: %s\ndescription: %s\n---\n\n# %s\n", strconv.Quote(name), strconv.Quote(description), name)
	for _, s := range d.Sections {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", strings.TrimLeft(prose.OneLine(s.Heading), "# "), strings.TrimSpace(s.Content))
	}
	s, err := skill.FromFiles(map[string]string{skill.Main: b.String()})
	if err != nil {
		return nil, err
	}
	if problems := append(s.Check(), s.Advice()...); problems != nil {
		return nil, errors.New(problems[0].String())
	}
	return s, nil
}
