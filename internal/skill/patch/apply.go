package patch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Result is a skill's files after a patch. Every edit is in Applied or in
// Withheld, in the order given.
type Result struct {
	Files    map[string]string
	Applied  []Edit
	Withheld []Withheld
}

// Apply returns a copy of a skill's files with the edits made that can be.
// Of edits that overlap, the one with more sources stays, or else the earlier.
// Applied to one proposal, it is also the pairing check.
func Apply(files map[string]string, edits []Edit) Result {
	var r Result
	edits = slices.Clone(edits)
	for i, e := range edits {
		edits[i] = rehome(files, e, edits)
	}
	withhold := func(i int, why Reason, detail string) {
		r.Withheld = append(r.Withheld, Withheld{edits[i], i, why, detail})
	}
	var located []change
	for i, e := range edits {
		if c, why := locate(files, e); why != "" {
			withhold(i, why, "")
		} else {
			c.index = i
			located = append(located, c)
		}
	}
	slices.SortStableFunc(located, func(a, b change) int { return len(edits[b.index].Sources) - len(edits[a.index].Sources) })

	// Withholding an edit can orphan its partner, or free one that it overlapped, so go round until nothing moves.
	for {
		kept, beatenBy := separate(located)
		r.Files = build(files, kept)
		before := len(located)
		for _, c := range kept {
			if why, detail := unpaired(c, files, r.Files); why != "" {
				withhold(c.index, why, detail)
				located = slices.DeleteFunc(located, func(d change) bool { return d.index == c.index })
			}
		}
		if len(located) < before {
			continue
		}
		for i, winner := range beatenBy {
			withhold(i, Overlap, fmt.Sprintf("edit %d", winner+1))
		}
		slices.SortFunc(r.Withheld, func(a, b Withheld) int { return a.Index - b.Index })
		slices.SortFunc(kept, func(a, b change) int { return a.index - b.index })
		for _, c := range kept {
			e := edits[c.index]
			e.File = c.file
			r.Applied = append(r.Applied, e)
		}
		return r
	}
}

// Check says why an edit has no place in a skill's files, or returns "". It
// looks at neither links nor other edits.
func Check(files map[string]string, e Edit) Reason {
	_, why := locate(files, e)
	return why
}

// separate keeps each change that conflicts with none kept before it.
func separate(changes []change) (kept []change, beatenBy map[int]int) {
	beatenBy = map[int]int{}
	for _, c := range changes {
		if i := slices.IndexFunc(kept, c.conflicts); i >= 0 {
			beatenBy[c.index] = kept[i].index
		} else {
			kept = append(kept, c)
		}
	}
	return kept, beatenBy
}

func build(files map[string]string, changes []change) map[string]string {
	byFile := map[string][]change{}
	for _, c := range changes {
		byFile[c.file] = append(byFile[c.file], c)
	}
	built := maps.Clone(files)
	for name, changes := range byFile {
		if changes[0].op == DeleteFile {
			delete(built, name)
		} else {
			built[name] = splice(files[name], changes)
		}
	}
	return built
}

// splice makes changes that do not conflict. It sorts them.
func splice(text string, changes []change) string {
	// At one offset, text that belongs to what is above comes before text that begins something new.
	order := []Op{InsertAfter, Append, AddSection, InsertBefore}
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(a.cut.from-b.cut.from, a.cut.to-b.cut.to, slices.Index(order, a.op)-slices.Index(order, b.op), b.claim.from-a.claim.from, a.index-b.index)
	})
	var b strings.Builder
	at := 0
	for _, c := range changes {
		b.WriteString(text[at:c.cut.from])
		if c.inserts() && c.cut.from == len(text) && b.Len() > 0 && !strings.HasSuffix(b.String(), "\n") {
			b.WriteString((&outline{text: text}).native("\n"))
		}
		b.WriteString(c.text)
		at = c.cut.to
	}
	b.WriteString(text[at:])
	return b.String()
}

// rehome makes an append of an edit that would add a section which the file
// has, unless another edit deletes that one. Deeper headings may well recur.
func rehome(files map[string]string, e Edit, all []Edit) Edit {
	if e.Op != AddSection {
		return e
	}
	name := e.path()
	o := parse(files[name])
	level, _ := heading(strings.TrimSpace(e.Section))
	had, found := o.find(e.Section)
	if !found || max(level, had.level) > 2 || level > 0 && level != had.level || slices.ContainsFunc(all, func(d Edit) bool {
		gone, _ := o.find(d.Section)
		return d.Op == DeleteSection && d.path() == name && gone.meets(had.span)
	}) {
		return e
	}
	e.Op, e.Target, e.Content = Append, "", strings.TrimPrefix(block(e.Content), strings.TrimSpace(e.Section)+"\n")
	return e
}
