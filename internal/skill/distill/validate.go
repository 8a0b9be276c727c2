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
		if over := excess(start, files, name); over > 0 {
			n := lines(files[name])
			faults = append(faults, fmt.Sprintf("%s has %d lines, and may have at most %d", name, n, n-over))
		}
	}
	return s, faults
}

// excess returns how many lines a file has too many.
func excess(start *skill.Skill, files map[string]string, name string) int {
	limit := otherLines
	if name == skill.Main {
		limit = mainLines
	}
	return lines(files[name]) - max(limit-1, lines(start.Files[name]))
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
		if err := ctx.Err(); err != nil {
			return err
		}
		e.takeBack(applied.Files, faults[0])
		applied = patch.Apply(e.start.Files, e.Edits)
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

// takeBack gives up an edit for a fault: of those in the file that it names, if
// any, the least supported, then the longest, then the latest. It gives up the
// next too while the file is sure to be too long, since applying them is slow.
func (e *evolution) takeBack(files map[string]string, fault string) {
	// The most lines that an edit adds besides its content: a heading, and a blank on each side.
	const framing = 3
	key := func(i int) []int {
		edit, elsewhere := e.Edits[i], 1
		if strings.HasPrefix(fault, edit.File) {
			elsewhere = 0
		}
		return []int{elsewhere, len(edit.Sources), -lines(edit.Content), -i}
	}
	order := make([]int, len(e.Edits))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return slices.Compare(key(i), key(j)) })
	file := e.Edits[order[0]].File
	over := excess(e.start, files, file)
	for _, i := range order {
		if i != order[0] && (over <= 0 || e.Edits[i].File != file) {
			break
		}
		e.Withheld = append(e.Withheld, patch.Withheld{Edit: e.Edits[i], Reason: Invalid, Detail: fault})
		over, e.Edits[i] = over-lines(e.Edits[i].Content)-framing, patch.Edit{}
	}
	e.Edits = slices.DeleteFunc(e.Edits, func(edit patch.Edit) bool { return edit.Op == "" })
}
