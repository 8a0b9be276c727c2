package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/settings"
)

// What a person may decide of an edit.
const (
	Accept  = "accept"
	Rewrite = "rewrite"
	Reject  = "reject"
)

// MaxFileBytes bounds a decisions file.
const MaxFileBytes = 1 << 20

// Decisions are what a person made of the edits proposed for one version of a rubric.
type Decisions struct {
	// Rubric is that version's hash.
	Rubric  string
	Entries []Entry
}

// An Entry is a proposed edit and its fate.
type Entry struct {
	rubric.Edit
	// Decision is "" until one is made.
	Decision string `json:"decision"`
	// Rewrite stands in for the edit's text if that is the decision.
	Rewrite string `json:"rewrite,omitempty"`

	line int // of its edit key
}

// ReadDecisions reads a file that [Proposal.String] wrote and a person has edited.
// Entries may be undecided. An error names the line.
func ReadDecisions(data []byte) (*Decisions, error) {
	if len(data) > MaxFileBytes {
		return nil, errors.New("it is larger than the limit of 1 MiB")
	}
	fields, err := readFields(settings.Text(data))
	if err != nil {
		return nil, err
	}
	d, given := new(Decisions), map[string]bool{}
	for _, f := range fields {
		if f.key == "edit" {
			clear(given)
		}
		if given[f.key] {
			return nil, fmt.Errorf("line %d is a second `%s:` under one heading; keep one, or start another edit with `edit:`", f.line, f.key)
		}
		if err := d.set(f); err != nil {
			return nil, fmt.Errorf("line %d: %w", f.line, err)
		}
		given[f.key] = true
	}
	if d.Rubric == "" {
		return nil, errors.New("it has lost the line `rubric: HASH`, which says what the edits are to")
	}
	return d, nil
}

// A field is a line of the form "key: value", with the lines that continue it.
type field struct {
	line  int
	key   string
	words []string
}

func readFields(text string) (fields []field, _ error) {
	keys := []string{"rubric", "edit", "text", "decision", "rewrite"}
	for i, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(line)
		key, value, found := strings.Cut(trimmed, ":")
		if wide, rest, ok := strings.Cut(trimmed, "："); ok && len(wide) < len(key) {
			key, value, found = wide, rest, true
		}
		switch key = strings.ToLower(strings.TrimSpace(key)); {
		case trimmed == "" || trimmed[0] == '#':
		case found && slices.Contains(keys, key):
			fields = append(fields, field{i + 1, key, strings.Fields(value)})
		case len(fields) > 0 && !strings.HasPrefix(line, trimmed):
			last := &fields[len(fields)-1]
			last.words = append(last.words, strings.Fields(trimmed)...)
		default:
			return nil, fmt.Errorf("line %d starts with none of `edit:`, `text:`, `decision:` and `rewrite:`; indent it to continue the line above, or put # before a comment", i+1)
		}
	}
	return fields, nil
}

func (d *Decisions) set(f field) (err error) {
	value := strings.Join(f.words, " ")
	switch {
	case f.key == "rubric" && d.Rubric != "":
		return errors.New("the rubric is named twice; a file holds one review")
	case f.key == "rubric":
		d.Rubric = strings.ToLower(value)
		return nil
	case f.key == "edit":
		op, id, _ := strings.Cut(value, " ")
		e := rubric.Edit{Op: op, ID: id}.Tidy()
		if e.ID == "" || !slices.Contains([]string{rubric.Add, rubric.Modify, rubric.Delete}, e.Op) {
			return errors.New("write add, modify or delete, and then the rule's id")
		}
		d.Entries = append(d.Entries, Entry{Edit: e, line: f.line})
		return nil
	case len(d.Entries) == 0:
		return fmt.Errorf("`%s:` needs an `edit:` line above it", f.key)
	}
	switch e := &d.Entries[len(d.Entries)-1]; f.key {
	case "text":
		e.Text = value
	case "rewrite":
		e.Rewrite = value
	default:
		e.Decision, err = readDecision(value)
	}
	return err
}

// readDecision takes the usual spellings. Only a rejection may go on to give
// its reason outside a comment: "accept if shortened" is no acceptance.
func readDecision(value string) (string, error) {
	value, _, _ = strings.Cut(value, "#")
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune(" .,;:!。\"'`*[]()“”‘’", r) })
	switch said := strings.Join(words, " "); {
	case said == "":
		return "", nil
	case slices.Contains([]string{Accept, "accepted", "approve", "approved", "yes", "y", "ok"}, said):
		return Accept, nil
	case slices.Contains([]string{Rewrite, "rewritten", "re-write"}, said):
		return Rewrite, nil
	case said == "no" || said == "n" || words[0] == Reject || words[0] == "rejected":
		return Reject, nil
	}
	return "", fmt.Errorf("%q is no decision; write accept, rewrite or reject, with new words after `rewrite:` and any remark after #", prose.Shorten(strings.TrimSpace(value), 60))
}

// Apply returns the version that the decisions make of the one they are about,
// which is that one itself if all are rejections. It needs no model, and the
// same decisions always give the same hash.
func (d *Decisions) Apply(start *rubric.Rubric) (*rubric.Rubric, error) {
	if d.Rubric != start.Hash() {
		return nil, fmt.Errorf("its edits are to the rubric %s, and this one is %s; go back to that version, or review this one afresh", prose.Shorten(d.Rubric, 60), start.Hash())
	}
	var edits []rubric.Edit
	var lines []int
	for _, entry := range d.Entries {
		if entry.Decision == Reject {
			continue
		}
		edit, err := entry.decided()
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", entry.line, err)
		}
		if i := slices.IndexFunc(edits, func(e rubric.Edit) bool { return e.ID == edit.ID }); i >= 0 {
			return nil, fmt.Errorf("lines %d and %d both edit the rule %s; reject one, or join them in a rewrite", lines[i], entry.line, prose.Shorten(edit.ID, 60))
		}
		edits, lines = append(edits, edit), append(lines, entry.line)
	}
	if len(edits) == 0 {
		return start, nil
	}
	result, err := start.Apply(edits...)
	if err == nil {
		return result, nil
	}
	// The edit to blame is the first after which the same thing is wrong.
	n := 1
	for ; n < len(edits); n++ {
		if _, earlier := start.Apply(edits[:n]...); earlier != nil && earlier.Error() == err.Error() {
			break
		}
	}
	return nil, fmt.Errorf("line %d: %w", lines[n-1], err)
}

// decided returns the edit to make for an entry that was not rejected.
func (e Entry) decided() (rubric.Edit, error) {
	switch {
	case e.Decision == "":
		return e.Edit, errors.New("this edit has no decision; write accept, rewrite or reject after `decision:`")
	case e.Decision == Accept && e.Rewrite != "":
		return e.Edit, errors.New("this edit is accepted and also has a rewrite; decide rewrite, or remove the new words")
	case e.Decision == Rewrite && e.Rewrite == "":
		return e.Edit, errors.New("this edit is to be rewritten; write the whole rule after `rewrite:`")
	case e.Decision == Rewrite && e.Op == rubric.Delete:
		e.Op = rubric.Modify
	}
	e.Text = cmp.Or(e.Rewrite, e.Text)
	return e.Edit, nil
}
