package viewer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/assay/assay"
)

// A recipe is the little that the viewer needs of one. The engine cannot be
// asked: loading a recipe takes its files, variables and workers.
type recipe struct {
	rewards    []reward
	estimator  string
	epsilon    float64
	whitened   bool
	batchScale bool
	balanced   bool
}

// What each convention adds to a standard deviation.
const verlEpsilon, trlEpsilon = 1e-6, 1e-4

type reward struct {
	Name, Type string
	Weight     float64
	Gate       bool
}

// readRecipe takes the default for whatever it cannot read.
func readRecipe(text []byte) recipe {
	var written struct {
		Rewards   yaml.MapSlice
		Advantage map[string]any
	}
	_ = yaml.Unmarshal(text, &written)
	word := func(settings map[string]any, key string) string {
		if settings[key] == nil {
			return ""
		}
		return strings.ToLower(fmt.Sprint(settings[key]))
	}

	named := word(written.Advantage, "estimator")
	r := recipe{estimator: cmp.Or(named, "gdpo"), epsilon: verlEpsilon, batchScale: word(written.Advantage, "scale") == "batch"}
	r.balanced = word(written.Advantage, "balance_positions") == "true"
	if word(written.Advantage, "convention") == "trl" {
		r.epsilon = trlEpsilon
	}
	r.whitened = named != "" && r.decoupled() || named == "reinforce_pp_baseline"
	if whiten := word(written.Advantage, "whiten"); whiten != "" {
		r.whitened = whiten == "true"
	}
	for _, item := range written.Rewards {
		settings, _ := item.Value.(map[string]any)
		weight, ok := assay.Number(word(settings, "weight"))
		if !ok {
			weight = 1
		}
		r.rewards = append(r.rewards, reward{fmt.Sprint(item.Key), word(settings, "type"), weight, word(settings, "gate") == "true"})
	}
	return r
}

// decoupled reports whether the estimator standardises each reward by itself.
func (r *recipe) decoupled() bool { return strings.HasPrefix(r.estimator, "gd") }

// among returns the rewards that have the given names: the recipe's in its
// order, and then any others, as /v1/advantages accepts.
func (r *recipe) among(names map[string]bool) []reward {
	known := slices.DeleteFunc(slices.Clone(r.rewards), func(w reward) bool { return !names[w.Name] })
	var others []reward
	for name := range names {
		if !slices.ContainsFunc(known, func(w reward) bool { return w.Name == name }) {
			others = append(others, reward{Name: name, Weight: 1})
		}
	}
	slices.SortFunc(others, func(a, b reward) int { return cmp.Compare(a.Name, b.Name) })
	return append(known, others...)
}
