package main

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/advantage"
)

// The bandit's set-up. Each prompt has arms whose two mean rewards are
// correlated at −0.5, and a softmax policy of its own.
const (
	banditPrompts     = 32
	banditArms        = 8
	banditGroup       = 8
	banditSteps       = 300
	banditRuns        = 20
	banditRate        = 0.1
	banditCorrelation = -0.5
	banditNoise       = 0.1
)

var (
	banditEstimators = []string{"grpo", "gdpo", "gd2po_hard", "gd2po_snr"}
	banditRewards    = []string{"correct (0 or 1)", "style (graded, noisy)"}
)

// bandit trains the same policies under each estimator, at its defaults, and
// draws the expected rewards in docs/bandit.svg.
func bandit(s *session) error {
	s.row("estimator\t%s\tsum", strings.Join(banditRewards, "\t"))
	panels := []panel{{title: banditRewards[0]}, {title: banditRewards[1]}}
	for _, name := range banditEstimators {
		e, err := advantage.New(advantage.Options{Estimator: name}, []float64{1, 1})
		if err != nil {
			return err
		}
		// curves[reward][step][run], the third reward being the sum.
		var curves [3][banditSteps][]float64
		for seed := range uint64(banditRuns) {
			err := train(e, seed, func(step int, correct, style float64) {
				for k, x := range []float64{correct, style, correct + style} {
					curves[k][step] = append(curves[k][step], x)
				}
			})
			if err != nil {
				return err
			}
		}
		cells := []string{name}
		for k := range curves {
			if cells = append(cells, spread(curves[k][banditSteps-1])); k < len(panels) {
				panels[k].curves = append(panels[k].curves, curve{name, curves[k][:]})
			}
		}
		s.row("%s", strings.Join(cells, "\t"))
	}
	return os.WriteFile("docs/bandit.svg", plot(panels), 0o666)
}

// train runs REINFORCE, and reports the policy's expected rewards before each step.
func train(e *advantage.Estimator, seed uint64, report func(step int, correct, style float64)) error {
	rng := rand.New(rand.NewPCG(seed, 0))
	var correct, style, logits [banditPrompts][banditArms]float64
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	for p := range banditPrompts {
		for a := range banditArms {
			x, y := rng.NormFloat64(), rng.NormFloat64()
			correct[p][a] = sigmoid(x)
			style[p][a] = sigmoid(banditCorrelation*x + math.Sqrt(1-banditCorrelation*banditCorrelation)*y)
		}
	}
	for step := range banditSteps {
		var pulled [banditPrompts][banditGroup]int
		var policies [banditPrompts][]float64
		var meanCorrect, meanStyle float64
		groups := make([]advantage.Group, banditPrompts)
		for p := range groups {
			policies[p] = softmax(logits[p][:])
			for a, chance := range policies[p] {
				meanCorrect += chance * correct[p][a] / banditPrompts
				meanStyle += chance * style[p][a] / banditPrompts
			}
			g := advantage.Group{Rewards: [][]float64{make([]float64, banditGroup), make([]float64, banditGroup)}, Tokens: slices.Repeat([]int{1}, banditGroup)}
			for i := range banditGroup {
				a := draw(rng, policies[p])
				if pulled[p][i] = a; rng.Float64() < correct[p][a] {
					g.Rewards[0][i] = 1
				}
				g.Rewards[1][i] = style[p][a] + banditNoise*rng.NormFloat64()
			}
			groups[p] = g
		}
		report(step, meanCorrect, meanStyle)

		results, err := e.Estimate(groups)
		if err != nil {
			return err
		}
		for p, result := range results {
			for i, r := range result.Rollouts {
				// The gradient of log π(a) is the indicator of a, less π.
				size := banditRate * r.Advantage / banditGroup
				logits[p][pulled[p][i]] += size
				for a, chance := range policies[p] {
					logits[p][a] -= size * chance
				}
			}
		}
	}
	return nil
}

func softmax(logits []float64) []float64 {
	chances, total := make([]float64, len(logits)), 0.0
	for i, x := range logits {
		chances[i] = math.Exp(x)
		total += chances[i]
	}
	for i := range chances {
		chances[i] /= total
	}
	return chances
}

func draw(rng *rand.Rand, chances []float64) int {
	u := rng.Float64()
	for i, chance := range chances {
		if u -= chance; u < 0 {
			return i
		}
	}
	return len(chances) - 1
}
