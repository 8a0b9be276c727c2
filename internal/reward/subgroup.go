package reward

import (
	"maps"
	"strings"

	"github.com/assay/assay"
)

// A Listed scorer reads columns of the row that have an item for each rollout.
// When it is shown only some of the rollouts, it is shown only their items.
// It must name them, since a list of options or tests may be as long by chance.
type Listed interface {
	Lists() (columns []string)
}

// Subgroup returns the rollouts at some places in a group, with their items of
// the named lists in the row. It changes nothing in g.
func Subgroup(g *assay.Group, places []int, lists []string) *assay.Group {
	view := *g
	view.Rollouts = itemsAt(g.Rollouts, places)
	for _, name := range lists {
		column, _ := g.Field(name)
		switch list, _ := Structured(column).([]any); len(list) {
		case len(g.Rollouts):
			view.Fields = Replaced(view.Fields, name, itemsAt(list, places))
		case len(places):
			view.Fields = Replaced(view.Fields, name, nil) // It would fit by accident.
		}
	}
	return &view
}

func itemsAt[T any](all []T, places []int) []T {
	items := make([]T, len(places))
	for j, i := range places {
		items[j] = all[i]
	}
	return items
}

// Replaced returns a copy of fields with v wherever [assay.Field] could find a
// path. It keeps the row's own spelling and nesting, which Python is handed.
func Replaced(fields map[string]any, path string, v any) map[string]any {
	fields = maps.Clone(fields)
	head, tail, _ := strings.Cut(path, ".")
	for key, old := range fields {
		if strings.EqualFold(key, path) {
			fields[key] = v
		} else if inner, ok := old.(map[string]any); ok && strings.EqualFold(key, head) {
			fields[key] = Replaced(inner, tail, v)
		}
	}
	return fields
}
