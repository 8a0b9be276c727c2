package eval

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	verifymath "github.com/assay/assay/internal/verify/math"
)

// measure sets the picks beside the baselines, on the cases whose candidates all have labels.
func (s *Selection) measure(ctx context.Context, set *Set, contests []*contest) error {
	names := []string{"first", "random", "majority", "oracle"}
	var labelled []*contest
	var picks []sample
	baselines := make([][]sample, len(names))
	low, high, most := 0.0, 1.0, 0
	for i, cluster := range clusters(set) {
		c := contests[i]
		labels := make([]float64, len(c.entrants))
		var sum float64
		for k, entrant := range c.entrants {
			labels[k], sum = c.Labels[entrant], sum+c.Labels[entrant]
		}
		if math.IsNaN(sum) {
			continue
		}
		majority, err := c.majority(ctx)
		if err != nil {
			return err
		}
		// A random pick is given its expected value, which no seed can flatter.
		for k, label := range []float64{c.Labels[c.first], sum / float64(len(labels)), c.Labels[majority], slices.Max(labels)} {
			baselines[k] = append(baselines[k], sample{value: label, cluster: cluster})
		}
		picks = append(picks, sample{value: c.Labels[c.champions[len(labels)-1]], cluster: cluster})
		labelled, low, high, most = append(labelled, c), min(low, slices.Min(labels)), max(high, slices.Max(labels)), max(most, len(labels))
	}
	if len(labelled) == 0 {
		return nil
	}
	s.Rate = new(rateWithin(picks, low, high))
	for k, name := range names {
		s.Baselines = append(s.Baselines, Category{name, rateWithin(baselines[k], low, high)})
	}
	for k := 1; k < 2*most; k *= 2 {
		var sum float64
		for _, c := range labelled {
			sum += c.Labels[c.champions[min(k, len(c.champions))-1]]
		}
		s.Curve = append(s.Curve, Stage{min(k, most), sum / float64(len(labelled))})
	}
	return nil
}

// rateWithin is [rate] for values from low to high. It scales them in place.
func rateWithin(samples []sample, low, high float64) Rate {
	for i := range samples {
		samples[i].value = (samples[i].value - low) / (high - low)
	}
	r := rate(samples)
	back := func(x float64) float64 { return low + x*(high-low) }
	return Rate{back(r.Accuracy), r.N, Interval{back(r.Interval.Low), back(r.Interval.High)}}
}

// majority returns the first entrant, in the shuffle, of those with the commonest answer.
func (c *contest) majority(ctx context.Context) (int, error) {
	answers, err := c.answers(ctx)
	votes := map[string]int{}
	for k, answer := range answers {
		if answers[k] = strings.ToLower(strings.Join(strings.Fields(answer), "")); answers[k] != "" {
			votes[answers[k]]++
		}
	}
	best := 0
	for k, answer := range answers {
		if votes[answer] > votes[answers[best]] {
			best = k
		}
	}
	return c.entrants[best], err
}

// answers returns each entrant's final answer: as the recipe extracted it, or
// else as the math reward would, or else its whole reply.
func (c *contest) answers(ctx context.Context) ([]string, error) {
	answers := make([]string, len(c.entrants))
	// The reference is a stand-in, so that the true one cannot steer the extraction.
	g := &assay.Group{Prompt: c.Group.Prompt, Reference: "0"}
	for k, i := range c.entrants {
		g.Rollouts = append(g.Rollouts, assay.Rollout{Text: responseText(&c.Group.Rollouts[i])})
		if c.scores != nil {
			answers[k] = c.scores[i].Answer
		}
	}
	if cmp.Or(answers...) != "" {
		return answers, nil
	}
	extractor, err := (&verifymath.Settings{Digits: 5}).New(reward.Env{})
	if err != nil {
		return nil, err
	}
	scores, err := extractor.Score(ctx, g)
	for k, score := range scores {
		answers[k], _ = score.Evidence["extracted"].(string)
	}
	if cmp.Or(answers...) == "" {
		for k, r := range g.Rollouts {
			answers[k], _ = reward.Reply(r.Text)
		}
	}
	return answers, err
}
