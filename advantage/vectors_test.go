package advantage_test

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/reftest"
)

func TestGoldenVectors(t *testing.T) {
	vectors := reftest.Vectors(t)
	for _, v := range vectors {
		// Without their underscores, the parameters are the names of the options.
		params, _ := json.Marshal(v.Params)
		o := advantage.Options{Estimator: v.Estimator}
		if err := json.Unmarshal([]byte(strings.ReplaceAll(string(params), "_", "")), &o); err != nil {
			t.Fatal(err)
		}
		names := slices.Sorted(maps.Keys(v.Groups[0].Rewards))
		weights := make([]float64, len(names))
		groups := make([]advantage.Group, len(v.Groups))
		for k, name := range names {
			weights[k] = v.Weight(name)
			for i, g := range v.Groups {
				values := slices.Repeat([]float64{math.NaN()}, len(g.Lengths))
				for j, value := range g.Rewards[name] {
					if value != nil {
						values[j] = *value
					}
				}
				groups[i] = advantage.Group{Rewards: append(groups[i].Rewards, values), Tokens: g.Lengths}
			}
		}
		for i, result := range estimate(t, o, weights, groups...) {
			for j, r := range result.Rollouts {
				v.Check(t, i, j, r.Advantage, r.Kept)
			}
		}
	}
	t.Logf("%d vectors", len(vectors))
}
