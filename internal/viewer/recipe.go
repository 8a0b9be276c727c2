package viewer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/settings"
)

// A recipe is the little that the viewer needs of one. The engine cannot be
// asked: loading a recipe takes its files, variables and workers.
type recipe struct {
	rewards   []reward
	options   advantage.Options
	estimator *advantage.Estimator
	// grpo standardises a group as the recipe's convention does.
	grpo *advantage.Estimator
}

type reward struct {
	Name, Type string
	Weight     float64
	Gate       bool
}

// readRecipe takes the default for whatever it cannot read.
func readRecipe(text []byte) (r recipe) {
	root, _ := settings.Parse(text)
	word := func(n settings.Node, key string) string { return strings.ToLower(n.Get(key).Text()) }
	entries, _ := root.Get("rewards").Entries()
	for _, n := range entries {
		weight, ok := assay.Number(n.Get("weight").Value())
		if !ok {
			weight = 1
		}
		r.rewards = append(r.rewards, reward{n.Key, word(n, "type"), weight, n.Get("gate").True()})
	}

	n := root.Get("advantage")
	r.options = advantage.Options{
		Estimator: word(n, "estimator"), Convention: word(n, "convention"), Scale: word(n, "scale"),
		BalancePositions: n.Get("balance_positions").True(),
	}
	if whiten := n.Get("whiten"); whiten.Present() {
		r.options.Whiten = new(whiten.True())
	}
	var err error
	if r.estimator, err = advantage.New(r.options, []float64{1}); err != nil {
		r.options = advantage.Options{}
		r.estimator, _ = advantage.New(r.options, []float64{1})
	}
	r.grpo, _ = advantage.New(advantage.Options{Estimator: "grpo", Convention: r.options.Convention}, []float64{1})
	return r
}

// method returns the estimator's name.
func (r *recipe) method() string {
	name, _, _ := strings.Cut(r.estimator.String(), ",")
	return name
}

func (r *recipe) scalesByBatch() bool { return r.method() == "grpo" && r.options.Scale == "batch" }

// standardise returns each value's z in its group, which is 0 for NaN.
func (r *recipe) standardise(values []float64) []float64 {
	zs := make([]float64, len(values))
	// Its error is for a value too large to have been recorded.
	if results, err := r.grpo.Estimate([]advantage.Group{{Rewards: [][]float64{values}, Tokens: make([]int, len(values))}}); err == nil {
		for i, rollout := range results[0].Rollouts {
			zs[i] = rollout.Advantage
		}
	}
	return zs
}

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
