package engine

import (
	"math"

	"github.com/assay/assay/internal/settings"
)

// Objectives are the keys of a recipe's `advantage` that a trainer's loss must
// know of. Each is zero when it is not set.
type Objectives struct {
	PassReward string `json:"pass_reward,omitempty"`
	Clip       string `json:"clip,omitempty"`
	SpanReward string `json:"span_reward,omitempty"`
	// BalancePositions needs the rollouts' verdicts, so [Engine.Advantages] cannot repeat it.
	BalancePositions bool `json:"balance_positions,omitempty"`
}

// Objectives returns the recipe's.
func (e *Engine) Objectives() Objectives { return e.objectives }

// buildObjectives checks those keys, and finds the rewards that they name.
func (b *builder) buildObjectives(node settings.Node, keys advantageKeys, weights []float64) (err error) {
	if b.passColumn, err = b.columnNamed(node.Get("pass_reward"), keys.PassReward); err != nil {
		return err
	}
	if b.spanColumn, err = b.columnNamed(node.Get("span_reward"), keys.SpanReward); err != nil {
		return err
	}
	for _, key := range []string{"clip_base", "clip_signal", "clip_difficulty"} {
		if given := node.Get(key); given.Present() && keys.Clip == "" {
			return given.Errorf("only clip reads it; add `clip: signed`, or remove this key")
		}
	}
	if node.Get("pass_threshold").Present() && keys.PassReward == "" && keys.Clip == "" {
		b.warn("advantage.pass_threshold has no effect without pass_reward or clip.")
	}
	if keys.Clip != "" && *keys.ClipSignal != 0 && !b.unitScale(keys, weights) {
		b.warn("advantage.clip takes the tanh of each advantage, which suits advantages of about unit scale, but these grow with the rewards or their weights. " +
			"Use the estimator grpo, or set `whiten: true`.")
	}
	switch c := b.spanColumn; {
	case c == nil:
	case c.gate:
		return node.Get("span_reward").Errorf("%s is a gate, which has no advantages; name another reward, or remove its `gate`", c.name)
	case !spansAgree(keys, len(weights), b.estimator.Whitened()):
		b.warn("advantage.span_reward compares spans by grpo within their group, so span_advantages do not follow the estimator (%v). Use plain grpo.", b.estimator)
	}
	return nil
}

// columnNamed returns the reward that a key names, or nil if the key is not set.
func (b *builder) columnNamed(key settings.Node, name string) (*column, error) {
	if name == "" {
		return nil, nil
	}
	names := make([]string, len(b.columns))
	for i, c := range b.columns {
		if names[i] = c.name; c.name == name {
			return c, nil
		}
	}
	return nil, key.Errorf("no reward is named %.60q; %s", name, settings.Suggest(name, names))
}

// unitScale reports whether advantages are about 1 in size, whatever the rewards' scale.
func (b *builder) unitScale(keys advantageKeys, weights []float64) bool {
	switch {
	case b.estimator.Whitened(), keys.Estimator == "grpo", keys.Estimator == "dapo":
		return true
	case !b.estimator.Decoupled() && keys.Estimator != "brpo":
		return false
	}
	// The others weight terms that are each of unit scale.
	var norm float64
	for _, w := range weights {
		norm = math.Hypot(norm, w)
	}
	return 0.5 <= norm && norm <= 2
}

// spansAgree reports whether the estimator treats whole rollouts as spans are treated.
func spansAgree(keys advantageKeys, rewards int, whitened bool) bool {
	if whitened || keys.BalancePositions {
		return false
	}
	return keys.Estimator == "grpo" && keys.Scale != "batch" || keys.Estimator == "dapo" || keys.Estimator == "" && rewards == 1
}
