package distill

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/patch"
	"github.com/assay/assay/internal/slots"
)

// apply anchors the edits that miss their place, and makes those that can be made.
func (e *evolution) apply(ctx context.Context, to *skill.Skill, edits []patch.Edit, s *step) (patch.Result, error) {
	created := map[string]bool{}
	for _, edit := range edits {
		created[edit.File] = created[edit.File] || edit.Op == patch.Create
	}
	anchored, err := slots.Bounded(ctx, len(edits), e.inFlight(), func(ctx context.Context, i int) (s step, err error) {
		edit := rearm(edits[i])
		why := patch.Check(to.Files, edit)
		// A wrong name for the file is a miss too, unless the file is to come or to go.
		misnamed := why == patch.NoFile && edit.Op != patch.Create && edit.Op != patch.DeleteFile && !created[edit.File]
		if why.Missed() || misnamed {
			edit, err = e.anchor(ctx, to, edit, misnamed)
		}
		edits[i], err = edit, s.fail("anchoring an edit", err)
		return s, err
	})
	if err != nil {
		return patch.Result{}, err
	}
	result := patch.Apply(to.Files, edits)
	s.withheld = append(s.withheld, result.Withheld...)
	for _, a := range anchored {
		s.failures = append(s.failures, a.failures...)
	}
	return result, nil
}

// anchor asks where an edit belongs. The reply can change nothing else about it.
func (e *evolution) anchor(ctx context.Context, s *skill.Skill, edit patch.Edit, misnamed bool) (patch.Edit, error) {
	type place struct{ File, Section, Target string }
	fields := []llm.Property{llm.Field("section", llm.Text("a heading line, or nothing")), llm.Field("target", llm.Text("an exact quotation, or nothing"))}
	if misnamed {
		editable := slices.DeleteFunc(s.Paths(), func(name string) bool { return !patch.Editable(name) })
		fields = slices.Insert(fields, 0, llm.Field("file", llm.Enum(editable...)))
	}
	found, err := fitting(ctx, e.asker, func(ctx context.Context, room int) (place, error) {
		p := judge.NewPrompt(instructions("anchor"), patch.Guide)
		if misnamed {
			p = showSkill(p, s, room*3/4)
		} else {
			p = p.Data("file", abridge(s.Text(path.Clean(strings.TrimSpace(edit.File))), room*3/4))
		}
		return judge.Ask[place](ctx, e.asker.Juror, p.Data("edit", describe(edit)), llm.Object(fields...), nil)
	})
	if err != nil {
		return edit, err
	}
	edit.File = cmp.Or(found.File, edit.File)
	// A place that is given as nothing would be the whole file.
	if edit.Section != "" && found.Section != "" {
		edit.Section = found.Section
	}
	if edit.Target != "" && found.Target != "" {
		edit.Target = found.Target
	}
	return rearm(edit), nil
}

func describe(e patch.Edit) string {
	return fmt.Sprintf("file: %s\nop: %s\nsection: %s\ntarget: %s\ncontent: %s", e.File, e.Op, e.Section, e.Target, e.Content)
}

// rearm undoes [judge.Defuse] in an edit, since a model copies what it was shown and a skill may well speak of <think>.
func rearm(e patch.Edit) patch.Edit {
	for _, text := range []*string{&e.Section, &e.Target, &e.Content} {
		if plain := strings.NewReplacer("‹", "<", "⁅", "[").Replace(*text); judge.Defuse(plain) == *text {
			*text = plain
		}
	}
	return e
}
