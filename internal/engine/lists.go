package engine

import (
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// Lists names the columns with an item for each rollout that the rewards read.
// Whoever regroups rollouts passes them to [reward.Subgroup].
func (e *Engine) Lists() (names []string) {
	for _, c := range e.columns {
		names = append(names, listsOf(c.scorer)...)
	}
	return names
}

// listsOf names the columns with an item for each rollout that a scorer or its fallbacks read.
func listsOf(s assay.Scorer) []string {
	switch s := s.(type) {
	case *scorer:
		if s.fallback == nil {
			return listsOf(s.inner)
		}
		return slices.Concat(listsOf(s.inner), listsOf(s.fallback))
	case checked:
		return listsOf(s.Scorer)
	case reward.Listed:
		return s.Lists()
	}
	return nil
}
