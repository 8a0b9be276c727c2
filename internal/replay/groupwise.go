package replay

import (
	"slices"

	"github.com/assay/assay/internal/engine"
)

// groupwise names the rewards of e that compare rollouts in the recipe that made their scores.
func groupwise(e, scoredBy *engine.Engine) (names []string) {
	for _, r := range e.Rewards() {
		if slices.ContainsFunc(scoredBy.Rewards(), func(by engine.Reward) bool { return by.Name == r.Name && by.Groupwise }) {
			names = append(names, r.Name)
		}
	}
	return names
}
