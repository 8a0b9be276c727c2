package replay

import (
	"slices"
	"strings"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/settings"
)

// groupwise names the rewards of e that compare rollouts in the recipe that
// made their scores. It reads that recipe, since a replaying engine takes
// every reward for a given one.
func groupwise(e, scoredBy *engine.Engine) (names []string) {
	// The engine has accepted the recipe, so it parses.
	recipe, _ := settings.Parse(scoredBy.Recipe())
	for _, reward := range e.Rewards() {
		for s := recipe.Get("rewards").Get(reward.Name); s.Present(); s = s.Get("fallback") {
			says := func(key, value string) bool { return strings.EqualFold(s.Get(key).Text(), value) }
			if says("type", "pairwise") || says("shape", "relative") || says("groupwise", "true") || says("per", "group") {
				names = append(names, reward.Name)
			}
		}
	}
	return slices.Compact(names)
}
