package engine

import (
	"maps"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// subgroup returns some of a group's rollouts, with their items of the named lists in the row.
func subgroup(g *assay.Group, chosen []int, lists []string) *assay.Group {
	view := *g
	view.Rollouts = itemsAt(g.Rollouts, chosen)
	for _, name := range lists {
		column, _ := g.Field(name)
		switch list, _ := reward.Structured(column).([]any); len(list) {
		case len(g.Rollouts):
			column = itemsAt(list, chosen)
		case len(chosen):
			column = nil // It would fit by accident.
		default:
			continue
		}
		view.Fields = maps.Clone(view.Fields)
		view.Fields[name] = column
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

// listsOf names the columns with an item for each rollout that a scorer or its fallbacks read.
func listsOf(s assay.Scorer) []string {
	switch s := s.(type) {
	case *scorer:
		if s.fallback == nil {
			return listsOf(s.inner)
		}
		return append(listsOf(s.inner), listsOf(s.fallback)...)
	case checked:
		return listsOf(s.Scorer)
	case reward.Listed:
		return []string{s.List()}
	}
	return nil
}
