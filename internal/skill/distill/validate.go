package distill

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/patch"
)

// A file must have fewer lines than these, unless it began longer and has not grown.
const (
	mainLines  = 500
	otherLines = 300
)

const repairRounds = 3

// inspect makes a skill of edited files, and lists its faults. It is nil if they are no skill at all.
func inspect(start *skill.Skill, files map[string]string) (s *skill.Skill, faults []string) {
	s, err := skill.FromFiles(files)
	if err != nil {
		return nil, []string{err.Error()}
	}
	for _, p := range s.Check() {
		faults = append(faults, p.String())
	}
	if s.Name != start.Name || s.Description != start.Description {
		faults = append(faults, "the name or the description has changed")
	}
	for _, name := range s.Paths() {
		limit := otherLines
		if name == skill.Main {
			limit = mainLines
		}
		if n := lines(files[name]); n >= limit && n > lines(start.Files[name]) {
			faults = append(faults, fmt.Sprintf("%s has %d lines, and must have fewer than %d", name, n, limit))
		}
	}
	return s, faults
}

func lines(text string) int { return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1 }

// validate ends with a valid skill. It asks for repairs, and if they do not
// serve it forgets them and takes back edits, the least supported first.
func (e *evolution) validate(ctx context.Context, applied patch.Result) error {
	e.Edits = applied.Applied
	s, faults := inspect(e.start, applied.Files)
	for round := 0; s != nil && faults != nil && round < repairRounds; round++ {
		repair, err := e.repair(ctx, s, faults)
		if err != nil {
			return err
		}
		if len(repair.Applied) == 0 {
			break // asking again would be the same question
		}
		e.Repairs = append(e.Repairs, repair.Applied...)
		s, faults = inspect(e.start, repair.Files)
	}
	if faults != nil {
		e.Repairs = nil
		s, faults = inspect(e.start, applied.Files)
	}
	for faults != nil && len(e.Edits) > 0 {
		i := weakest(e.Edits, faults[0])
		e.Withheld = append(e.Withheld, patch.Withheld{Edit: e.Edits[i], Reason: Invalid, Detail: faults[0]})
		applied = patch.Apply(e.start.Files, slices.Delete(e.Edits, i, i+1))
		e.Edits, e.Withheld = applied.Applied, append(e.Withheld, applied.Withheld...)
		s, faults = inspect(e.start, applied.Files)
	}
	e.skill = s
	return nil
}

func (e *evolution) repair(ctx context.Context, broken *skill.Skill, faults []string) (result patch.Result, err error) {
	var s step
	p, err := e.askForPatch(ctx, "repair", broken, 2*editsPerReport, func(p judge.Prompt) judge.Prompt {
		return p.Data("faults", strings.Join(faults, "\n"))
	})
	if err == nil {
		result, err = e.apply(ctx, broken, p.Edits, &s)
	}
	err = s.fail("repairing", err)
	e.record(s)
	return result, err
}

// weakest returns the index of the edit to give up for a fault: of those in the
// file that it names, if any, the least supported and then the longest.
func weakest(edits []patch.Edit, fault string) (worst int) {
	key := func(e patch.Edit) []int {
		elsewhere := 1
		if strings.HasPrefix(fault, e.File) {
			elsewhere = 0
		}
		return []int{elsewhere, len(e.Sources), -lines(e.Content)}
	}
	for i, e := range edits {
		if slices.Compare(key(e), key(edits[worst])) <= 0 {
			worst = i
		}
	}
	return worst
}
