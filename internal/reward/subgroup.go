package reward

import (
	"maps"
	"slices"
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
			view.Fields = replaced(view.Fields, name, itemsAt(list, places))
		case len(places):
			view.Fields = replaced(view.Fields, name, nil) // It would fit by accident.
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

// replaced returns a copy of fields with v in the place that [assay.Field] reads
// for a path, under the row's own spelling.
func replaced(fields map[string]any, path string, v any) map[string]any {
	fields = maps.Clone(fields)
	head, rest, _ := strings.Cut(path, ".")
	if key, ok := spelling(fields, path); ok {
		fields[key] = v
	} else if key, ok := spelling(fields, head); ok {
		if inner, ok := fields[key].(map[string]any); ok {
			fields[key] = replaced(inner, rest, v)
		}
	}
	return fields
}

func spelling(fields map[string]any, name string) (key string, ok bool) {
	if _, ok := fields[name]; ok {
		return name, true
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if strings.EqualFold(key, name) {
			return key, true
		}
	}
	return "", false
}
