package advantage

import "math"

// A Clip is the width ε of one rollout's trust region, 1 − ε to 1 + ε, under
// ETR (arXiv 2601.03723). We had only the abstract, so the formula is ours.
type Clip struct {
	// Width is [Options.ClipBase] plus the two terms, kept within 0.01 to 0.99.
	Width float64
	// Signal is the term for the rollout's advantage, and Difficulty the term
	// for its group's pass rate. Both are 0 for a rollout with no pass flag.
	Signal, Difficulty float64
}

// A clipRule holds ETR's constants.
type clipRule struct {
	magnitude                bool
	base, signal, difficulty float64
}

// of is ε = ε₀ + λ₁·tanh(A) + λ₂·4p(1 − p).
func (c *clipRule) of(advantage, passRate float64) Clip {
	if c.magnitude {
		advantage = math.Abs(advantage)
	}
	signal := c.signal*math.Tanh(advantage) + 0
	difficulty := c.difficulty * 4 * passRate * (1 - passRate)
	return Clip{min(max(c.base+signal+difficulty, 0.01), 0.99), signal, difficulty}
}

// apply needs the final advantages, and the pass flags.
func (c *clipRule) apply(result *Result) {
	result.Clips = make([]Clip, len(result.Rollouts))
	for i, r := range result.Rollouts {
		if result.Passed[i] == nil {
			result.Clips[i] = c.of(0, 0)
		} else {
			result.Clips[i] = c.of(r.Advantage, *result.PassRate)
		}
	}
}
