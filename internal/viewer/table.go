package viewer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// A table shows a list of flat objects in the width of one rollout. Numbers and
// single words get columns, and longer texts are stacked in one cell.
type table struct {
	Title   string // set by the field that holds it
	Columns []string
	Rows    []tableRow
}

type tableRow struct {
	Number string // if a field counts the rows
	Lead   *text  // what the row is about
	Notes  []field
	Reason *text
	Cells  []string
}

const (
	tableColumns = 3
	cellRunes    = 14
)

// Fields that have these names come first, as a row's lead and as columns.
var (
	leadKeys   = []string{"text", "question", "description", "premise", "claim"}
	columnKeys = []string{"value", "verdict", "outcome", "vote", "support", "severity", "base", "votes"}
	countKeys  = []string{"step", "claim", "call", "paragraph"}
)

// table returns nil unless every item is an object of plain values.
func (e exhibit) table(list []any) *table {
	var objects []map[string]any
	isWide, isText := map[string]bool{}, map[string]bool{}
	for _, item := range list {
		object, _ := item.(map[string]any)
		if len(object) == 0 {
			return nil
		}
		for key, v := range object {
			if isCompound(v) {
				return nil
			}
			s, ok := v.(string)
			isText[key], isWide[key] = isText[key] || ok, isWide[key] || utf8.RuneCountInString(s) > cellRunes
		}
		objects = append(objects, object)
	}
	keys := slices.Sorted(maps.Keys(isWide))
	// take removes and returns the first of some names that is a key of the right kind.
	take := func(names []string, wantText bool) (string, bool) {
		for _, name := range names {
			if i := slices.Index(keys, name); i >= 0 && isText[name] == wantText {
				keys = slices.Delete(keys, i, i+1)
				return name, true
			}
		}
		return "", false
	}
	count, counted := take(countKeys, false)
	lead, led := take(leadKeys, true)
	reason, reasoned := take([]string{"reason"}, true)

	t := new(table)
	var columns []string
	rank := func(key string) int { return cmp.Or(slices.Index(columnKeys, key)+1, len(columnKeys)+1) }
	for _, key := range slices.SortedStableFunc(slices.Values(keys), func(a, b string) int { return rank(a) - rank(b) }) {
		// Free text is never a column, or tables side by side would differ by chance.
		if !isWide[key] && len(columns) < tableColumns && (!isText[key] || slices.Contains(columnKeys, key)) {
			columns = slices.Insert(columns, 0, key)
		}
	}
	for _, key := range columns {
		t.Columns = append(t.Columns, label(key))
	}
	for _, object := range objects {
		said := func(key string, known bool) *text {
			if !known || object[key] == nil || object[key] == "" {
				return nil
			}
			return e.text(word(object[key]))
		}
		row := tableRow{Lead: said(lead, led), Reason: said(reason, reasoned)}
		if counted {
			row.Number = word(object[count])
		}
		for _, key := range columns {
			row.Cells = append(row.Cells, word(object[key]))
		}
		for _, key := range slices.Sorted(maps.Keys(object)) {
			_, left := slices.BinarySearch(keys, key)
			if note := said(key, left && !slices.Contains(columns, key)); note != nil {
				row.Notes = append(row.Notes, field{label(key), node{Text: note}})
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func label(key string) string { return strings.ReplaceAll(key, "_", " ") }
