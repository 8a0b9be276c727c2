package main

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/assay/assay/advantage"
)

// estimators times each estimator on 4,096 groups of 16 rollouts with three rewards.
func estimators(s *session) error {
	rng := rand.New(rand.NewPCG(1, 1))
	groups := make([]advantage.Group, 4096)
	for i := range groups {
		g := advantage.Group{Rewards: make([][]float64, 3)}
		for range 16 {
			g.Tokens = append(g.Tokens, 1+rng.IntN(1024))
			for k, reward := range []float64{6*rng.Float64() - 3, float64(rng.IntN(2)), rng.Float64()} {
				g.Rewards[k] = append(g.Rewards[k], reward)
			}
		}
		groups[i] = g
	}
	s.row("estimator\tmedian of 51\t")
	for _, name := range advantage.Estimators() {
		if name == "brpo" {
			continue // it takes one reward
		}
		e, err := advantage.New(advantage.Options{Estimator: name}, []float64{1, 1, 1})
		if err != nil {
			return err
		}
		times := make([]time.Duration, 51)
		for i := range times {
			start := time.Now()
			if _, err := e.Estimate(groups); err != nil {
				return err
			}
			times[i] = time.Since(start)
		}
		verdict := ""
		if strings.HasPrefix(name, "gd2po") {
			verdict = s.verdict(median(times) <= 10*time.Millisecond, "10 ms")
		}
		s.row("%s\t%.1f ms\t%s", name, median(times).Seconds()*1e3, verdict)
	}
	return nil
}
