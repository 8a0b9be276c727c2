package engine

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
	"github.com/assay/assay/internal/stats"
)

// A scorer wraps a reward type's own scorer in the rules that all types share.
type scorer struct {
	typeName       string
	settings       reward.Settings
	inner          assay.Scorer
	traits         traits
	referenceField string
	threshold      *float64
	cutOffIsWrong  bool
	fallback       *scorer
	askRejected    bool
	models         []*kit.Model
	labels         []string       // that a response must start with, if any
	identity       map[string]any // the settings that decide its values
	versions       []string       // of the files that decide them, its parts' too
}

// passes reports whether a score with a value is good enough.
func (s *scorer) passes(score assay.Score) bool {
	if s.threshold != nil {
		return stats.Reaches(*score.Value, *s.threshold)
	}
	return *score.Value > 0
}

// Score implements [assay.Scorer].
func (s *scorer) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	scores := make([]assay.Score, len(g.Rollouts))
	err := scoreSome(ctx, checked{s.inner}, s.withReference(g), scores, func(i int) bool {
		switch r := &g.Rollouts[i]; {
		case s.isWrong(r):
			scores[i] = reward.Wrong("cut off before its end, and truncated is set to wrong")
			if floor, ok := s.inner.(reward.Floor); ok {
				scores[i].Value = new(floor.Floor())
			}
		case r.NoText && s.traits&readsText != 0:
			scores[i] = assay.Missing("no text", "the response has no text and no assistant message, or its row was rejected")
		default:
			return true
		}
		return false
	})
	for i, score := range scores {
		if s.referenceField != "" && score.Cause() == reward.CauseNoReference {
			scores[i] = assay.Missing(reward.CauseNoReference, "the row has nothing in "+s.referenceField+", which reference_field names")
		}
	}
	// A ranking from the comparisons that happened to be quick is not the recipe's.
	if s.traits&comparesRollouts != 0 && len(s.models) > 0 && slots.Late(ctx, ctx.Err()) {
		for i := range scores {
			scores[i] = reward.Late()
		}
	}
	if err != nil || s.fallback == nil {
		return scores, err
	}

	second := make([]assay.Score, len(scores))
	doubtful := func(i int) bool {
		first := scores[i]
		return !s.isWrong(&g.Rollouts[i]) && (first.Value == nil || first.Unsettled || s.askRejected && !s.passes(first))
	}
	if err := scoreSome(ctx, s.fallback, g, second, doubtful); err != nil {
		return nil, err
	}
	for i := range scores {
		// Failing to match a broken reference does not make an answer wrong.
		baseless := scores[i].Cause() == reward.CauseBadReference && s.fallback.traits&readsReference != 0 &&
			s.fallback.referenceField == s.referenceField && second[i].Value != nil && !s.fallback.passes(second[i])
		if doubtful(i) && !baseless {
			scores[i] = overruled(scores[i], second[i])
		}
	}
	return scores, nil
}

func (s *scorer) isWrong(r *assay.Rollout) bool { return s.cutOffIsWrong && reward.IsCutOff(r) }

func (s *scorer) withReference(g *assay.Group) *assay.Group {
	if s.referenceField == "" {
		return g
	}
	view := *g
	view.Reference, _ = g.Field(s.referenceField)
	return &view
}

// overruled returns a fallback's score with the first score among its
// evidence. If the fallback failed, the doubt stands and the score is missing.
func overruled(first, second assay.Score) assay.Score {
	before := assay.Evidence{}
	maps.Copy(before, first.Evidence)
	if first.Value != nil {
		before["value"] = *first.Value
	} else {
		before["error"] = first.Error
	}
	evidence := assay.Evidence{"before_fallback": before}
	maps.Copy(evidence, second.Evidence)
	// With fallbacks in a chain, each one's predecessor nests in the next.
	if later, ok := second.Evidence["before_fallback"].(assay.Evidence); ok {
		later["before_fallback"] = before
	}
	second.Evidence = evidence
	return second
}

// scoreSome shows a scorer only the chosen rollouts, and stores their scores.
// It calls choose once for each rollout, in order.
func scoreSome(ctx context.Context, s assay.Scorer, g *assay.Group, scores []assay.Score, choose func(int) bool) error {
	chosen := make([]int, 0, 16)
	for i := range g.Rollouts {
		if choose(i) {
			chosen = append(chosen, i)
		}
	}
	if len(chosen) == 0 {
		return nil
	}
	if len(chosen) < len(g.Rollouts) {
		g = reward.Subgroup(g, chosen, listsOf(s))
	}
	some, err := s.Score(ctx, g)
	if err != nil {
		return err
	}
	for j, i := range chosen {
		scores[i] = some[j]
	}
	return nil
}

// checked holds a scorer to its contract, so that a fault in one shows as
// missing scores and never as a wrong number or a dead training run.
type checked struct{ assay.Scorer }

func (c checked) Score(ctx context.Context, g *assay.Group) (scores []assay.Score, err error) {
	fault := func(format string, args ...any) {
		scores = make([]assay.Score, len(g.Rollouts))
		for i := range scores {
			scores[i] = assay.Missing("scorer fault", fmt.Sprintf(format, args...))
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			fault("panic: %v", cause)
		}
	}()
	if scores, err = c.Scorer.Score(ctx, g); slots.Late(ctx, err) {
		return slices.Repeat([]assay.Score{reward.Late()}, len(g.Rollouts)), nil
	} else if err != nil {
		return nil, err
	}
	if len(scores) != len(g.Rollouts) {
		fault("%d scores for %d rollouts", len(scores), len(g.Rollouts))
	}
	outOfRange := func(span assay.Span) bool { return !(math.Abs(span.Value) <= advantage.MaxMagnitude) }
	for i, s := range scores {
		switch {
		case slices.ContainsFunc(s.Spans, outOfRange):
			scores[i] = assay.Missing("not a number", fmt.Sprintf("a span's value is not within ±%v", advantage.MaxMagnitude))
		case s.Error != "":
			scores[i].Value = nil
		case s.Value == nil:
			scores[i] = assay.Missing("scorer fault", "neither a value nor an error")
		case !(math.Abs(*s.Value) <= advantage.MaxMagnitude):
			scores[i] = assay.Missing("not a number", fmt.Sprintf("%v is not within ±%v", *s.Value, advantage.MaxMagnitude))
		}
	}
	return scores, nil
}
