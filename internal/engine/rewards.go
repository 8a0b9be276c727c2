package engine

import (
	"context"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/verify"
)

// A Reward describes one of a recipe's rewards.
type Reward struct {
	Name   string  `json:"name"`
	Type   string  `json:"type"`
	Weight float64 `json:"weight"`
	Gate   bool    `json:"gate"`
	// Field is the name under which a `given` reward's value is read, if the recipe sets one.
	Field string `json:"field,omitempty"`
	// Category is the kind of quality that it measures, in lower case, or "".
	Category string `json:"category,omitempty"`
	// Groupwise says that it compares rollouts, so its score for one alone means nothing.
	Groupwise bool `json:"groupwise"`
	// Labels are set if it wants one of them as a response's first token.
	Labels []string `json:"labels,omitempty"`
	// Fingerprint changes with its models and with the settings that decide its values.
	Fingerprint string `json:"-"`
}

// Rewards returns the recipe's rewards, in its order.
func (e *Engine) Rewards() []Reward {
	all := make([]Reward, len(e.columns))
	for i, c := range e.columns {
		all[i] = Reward{
			Name: c.name, Type: c.scorer.typeName, Weight: c.weight, Gate: c.gate, Field: c.field, Category: c.category,
			Groupwise: c.groupwise, Labels: slices.Clone(c.scorer.labels), Fingerprint: c.fingerprint,
		}
	}
	return all
}

// Estimator says in words how advantages are computed.
func (e *Engine) Estimator() string { return e.estimator.String() }

// Advantages is like [Engine.Score], but scores nothing: each reward's value
// is the one under its name in [assay.Rollout.Rewards]. A reward with `when`
// or `needs` applies to a group if any rollout names it, even as null.
// Values have no spans, so the results have no span advantages.
func (e *Engine) Advantages(ctx context.Context, groups []*assay.Group) ([]assay.Result, error) {
	return e.arithmetic.Score(ctx, groups)
}

// withGivenRewards returns an engine that is e's but for its scorers.
func (e *Engine) withGivenRewards() *Engine {
	given := &Engine{kit: kit.New(kit.Options{}), run: e.run, onWarning: e.onWarning, weigher: e.weigher, estimator: e.estimator, truncated: e.truncated}
	for _, c := range e.columns {
		inner, _ := new(verify.Given).New(reward.Env{Name: c.name})
		if c.scorer.typeName == "given" {
			inner = orElse{inner, c.scorer.inner}
		}
		given.columns = append(given.columns, &column{
			name: c.name, index: c.index, weight: c.weight, gate: c.gate,
			scorer: &scorer{inner: inner, threshold: c.scorer.threshold}, ifNamed: c.when != nil || c.needs != nil,
		})
	}
	if e.passColumn != nil {
		given.passColumn = given.columns[e.passColumn.index]
	}
	for _, gates := range []bool{true, false} {
		for _, c := range given.columns {
			if c.gate == gates {
				given.order = append(given.order, c)
			}
		}
		if gates && len(given.order) > 0 {
			given.lastGate = given.order[len(given.order)-1]
		}
	}
	return given
}

// orElse lets a value come under a given reward's name or under its `field`.
type orElse [2]assay.Scorer

func (pair orElse) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	scores, err := pair[0].Score(ctx, g)
	if err != nil {
		return nil, err
	}
	return scores, scoreSome(ctx, pair[1], g, scores, func(i int) bool { return scores[i].Value == nil })
}

// names reports whether any rollout of a group has an entry for a reward.
func names(g *assay.Group, name string) bool {
	return slices.ContainsFunc(g.Rollouts, func(r assay.Rollout) bool {
		written, _ := r.Fields["rewards"].(map[string]any)
		_, isWritten := written[name]
		_, hasValue := r.Rewards[name]
		return isWritten || hasValue
	})
}
