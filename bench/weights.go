package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/weighting"
)

// This bandit shares the sizes, rate, noise and seeds of the other. Each arm
// has three independent qualities from 0 to 1, and the reward for the first is
// a hundred times the size of the rest.
const (
	weightsQualities = 3
	weightsScale     = 100
)

// A weightsReward measures one quality, with noise of its own.
type weightsReward struct {
	name    string
	quality int
	scale   float64
}

var (
	weightsRewards = []weightsReward{{"large", 0, weightsScale}, {"second", 1, 1}, {"third", 2, 1}, {"copy", 0, 1}}
	weightsMethods = [][2]string{
		{"raw sum", ""},
		{"frozen", "weighting: {reference: reference.json}"},
		{"frozen, adaptive", "weighting: {reference: reference.json, adaptive: true}"},
	}
)

// weights trains the same policies by GRPO under each way of merging rewards,
// without and with a fourth reward that measures the first quality again.
func weights(s *session) error {
	s.row("rewards\tmethod\tfirst\tsecond\tthird\tworst")
	for _, rewards := range [][]weightsReward{weightsRewards[:weightsQualities], weightsRewards} {
		for _, method := range weightsMethods {
			var finals [weightsQualities + 1][]float64 // [quality, then the worst][run]
			for seed := range uint64(banditRuns) {
				reached, err := trainWeighted(s.dir, rewards, method[1], seed)
				if err != nil {
					return err
				}
				for k, x := range append(reached, slices.Min(reached)) {
					finals[k] = append(finals[k], x)
				}
			}
			cells := []string{fmt.Sprint(len(rewards)), method[0]}
			for _, runs := range finals {
				cells = append(cells, spread(runs))
			}
			s.row("%s", strings.Join(cells, "\t"))
		}
	}
	return nil
}

// A weightsBandit is the arms and the policy of each prompt.
type weightsBandit struct {
	rng       *rand.Rand
	rewards   []weightsReward
	qualities [banditPrompts][banditArms][weightsQualities]float64
	logits    [banditPrompts][banditArms]float64
}

// trainWeighted runs REINFORCE through the engine, and returns the final policy's expected qualities.
func trainWeighted(dir string, rewards []weightsReward, block string, seed uint64) ([]float64, error) {
	b := &weightsBandit{rng: rand.New(rand.NewPCG(seed, 0)), rewards: rewards}
	for p := range banditPrompts {
		for a := range banditArms {
			for k := range weightsQualities {
				b.qualities[p][a][k] = 1 / (1 + math.Exp(-b.rng.NormFloat64()))
			}
		}
	}
	e, err := b.calibrated(dir, block)
	if err != nil {
		return nil, err
	}
	for step := range int64(banditSteps) {
		groups, pulled := b.sample(step)
		results, err := e.Score(context.Background(), groups)
		if err != nil {
			return nil, err
		}
		for p, result := range results {
			policy := softmax(b.logits[p][:])
			for i, r := range result.Rollouts {
				size := banditRate * r.Advantage / banditGroup
				b.logits[p][pulled[p][i]] += size
				for a, chance := range policy {
					b.logits[p][a] -= size * chance
				}
			}
		}
	}
	expected := make([]float64, weightsQualities)
	for p := range banditPrompts {
		for a, chance := range softmax(b.logits[p][:]) {
			for k := range expected {
				expected[k] += chance * b.qualities[p][a][k] / banditPrompts
			}
		}
	}
	return expected, nil
}

func (b *weightsBandit) sample(step int64) (groups []*assay.Group, pulled [banditPrompts][banditGroup]int) {
	for p := range banditPrompts {
		g, policy := &assay.Group{Step: &step, Rollouts: make([]assay.Rollout, banditGroup)}, softmax(b.logits[p][:])
		for i := range g.Rollouts {
			pulled[p][i], g.Rollouts[i].Rewards = draw(b.rng, policy), map[string]float64{}
			for _, r := range b.rewards {
				g.Rollouts[i].Rewards[r.name] = r.scale * (b.qualities[p][pulled[p][i]][r.quality] + banditNoise*b.rng.NormFloat64())
			}
		}
		groups = append(groups, g)
	}
	return groups, pulled
}

// calibrated returns an engine whose reference is one batch of the starting policy.
func (b *weightsBandit) calibrated(dir, block string) (*engine.Engine, error) {
	recipe, path := "advantage: {estimator: grpo}\n"+block+"\nrewards:\n", filepath.Join(dir, "weights.yaml")
	for _, r := range b.rewards {
		recipe += "  " + r.name + ": {type: given}\n"
	}
	if err := os.WriteFile(path, []byte(recipe), 0o666); err != nil {
		return nil, err
	}
	e, err := engine.Load(path, engine.Options{Calibrating: true})
	if err != nil {
		return nil, err
	}
	groups, _ := b.sample(0)
	summary, err := e.Stream(context.Background(), func(yield func(*assay.Group, error) bool) {
		for _, g := range groups {
			if !yield(g, nil) {
				return
			}
		}
	}, io.Discard)
	if err != nil {
		return nil, err
	}
	reference := weighting.Reference{}
	for k, r := range summary.Rewards {
		reference[r.Name] = weighting.Frozen{Mean: r.Mean, Std: r.Std, Count: r.Scored, Scorer: e.Rewards()[k].Fingerprint}
	}
	text, err := reference.Encode()
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "reference.json"), text, 0o666)
	}
	if err != nil {
		return nil, err
	}
	return engine.Load(path, engine.Options{})
}
