// Package pairwise scores a group by having a judge compare its responses,
// two at a time.
//
// A style asks for one verdict and turns it into a margin, from −2 to 2 in
// favour of the response shown first. A schedule says which pairs are shown in
// which order, and turns their margins into scores. Any style goes with any schedule.
package pairwise

import (
	"context"
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/reward"
	rules "github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/settings"
)

// Settings are the recipe keys of the pairwise reward.
type Settings struct {
	judge.Panel
	Style       string `key:"style" default:"adaptive" enum:"adaptive,two_call,critique" help:"How a pair is judged: OpenRS's adaptive rubric in one call or in two, or Writing-Zero's critique."`
	Schedule    string `key:"schedule" default:"ring" enum:"ring,both_orders,anchor,bootstrap" help:"Which pairs are judged, and how their margins become scores."`
	Rubric      string `key:"rubric" default:"general" help:"The principles that the judge starts from: a built-in rubric's name, or a file."`
	DomainField string `key:"domain_field" help:"A column that names a built-in rubric for each row. A row with any other value gets rubric."`
	Ties        string `key:"ties" default:"count" enum:"count,drop" help:"Whether tied criteria count in the weighted mean, or are dropped as in OpenRS's code."`
	Undecided   string `key:"undecided" default:"penalize" enum:"penalize,neutral" help:"Under bootstrap, whether a tie or a split vote gets -1 or 0."`

	// Swap, if not nil, is given the rubric that the recipe names, and returns the one to use.
	Swap func(*rules.Rubric) *rules.Rubric
}

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (assay.Scorer, error) {
	switch {
	case s.Undecided == "neutral" && s.Schedule != "bootstrap":
		return nil, settings.Errorf("undecided", "it applies only with schedule: bootstrap")
	case s.Ties == "drop" && s.Style == "critique":
		return nil, settings.Errorf("ties", "a critique has no criteria to tie; remove ties, or use style: adaptive")
	}
	rubrics, err := newShelf(env, s.Rubric, s.DomainField)
	if err != nil {
		return nil, err
	}
	if s.Swap != nil {
		rubrics.usual = newRubric(rubrics.usual.name, s.Swap(rubrics.usual.source))
	}
	return s.scorer(env, s.style(), rubrics.pick)
}

// A Comparer has one juror judge two of a group's rollouts, shown in that order.
// The margin is from −2 to 2, in favour of a. Its error is for [judge.Missing].
type Comparer func(ctx context.Context, j judge.Juror, g *assay.Group, a, b *assay.Rollout) (margin float64, grounds assay.Evidence, err error)

// Scheduled returns a scorer that puts another way of comparing on one of the schedules of [Settings].
func Scheduled(env reward.Env, panel judge.Panel, schedule string, compare Comparer) (assay.Scorer, error) {
	style := func(ctx context.Context, j judge.Juror, m matter) (verdict, error) {
		margin, grounds, err := compare(ctx, j, m.group, m.rollouts[0], m.rollouts[1])
		return verdict{clip(margin), grounds}, err
	}
	noRubric := func(*assay.Group) (*rubric, string) { return nil, "" }
	return (&Settings{Panel: panel, Schedule: schedule}).scorer(env, style, noRubric)
}

func (s *Settings) scorer(env reward.Env, style style, pick func(*assay.Group) (*rubric, string)) (assay.Scorer, error) {
	if s.Combine == "min" {
		return nil, settings.Errorf("combine", "the least margin would favour whichever response is shown second; use mean, median or majority")
	}
	panel := s.Panel
	if s.Schedule == "bootstrap" {
		panel.Votes = (panel.Votes + 1) / 2 // half are cast in each order
	}
	jurors, err := panel.Jurors(env)
	if err != nil {
		return nil, err
	}
	return &scorer{env: env, pick: pick, jury: jury{panel, jurors, style}, schedule: s.schedule()}, nil
}

func (s *Settings) style() style {
	switch a := (adaptive{countTies: s.Ties == "count"}); s.Style {
	case "two_call":
		return a.inTwoCalls
	case "critique":
		return critique
	default:
		return a.inOneCall
	}
}

func (s *Settings) schedule() schedule {
	switch s.Schedule {
	case "both_orders":
		return duels{outcome: preference}
	case "anchor":
		return duels{anchored: true, outcome: preference}
	case "bootstrap":
		if s.Undecided == "neutral" {
			return duels{anchored: true, outcome: unanimous(0)}
		}
		return duels{anchored: true, outcome: unanimous(-1)}
	default:
		return ring{}
	}
}

type scorer struct {
	env      reward.Env
	pick     func(*assay.Group) (*rubric, string)
	jury     jury
	schedule schedule
	record
}

// maxComparisons bounds one group's round, all of which is in memory at once.
// Only both_orders can reach it, with more than 128 distinct responses.
const maxComparisons = 1 << 14

// Score implements [assay.Scorer].
func (s *scorer) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	texts, textOf := distinct(g.Rollouts)
	if len(texts) < 2 {
		return each(g, func(int) assay.Score {
			return reward.Value(0, assay.Evidence{"reason": "no other response differs from it"})
		}), nil
	}
	drawn := textOf[s.env.Rand(g, "anchor").IntN(len(textOf))]
	pairs := s.schedule.pairs(len(texts), drawn)
	if len(pairs) > maxComparisons {
		detail := fmt.Sprintf("%d distinct responses need %d, and the limit is %d; use schedule: ring", len(texts), len(pairs), maxComparisons)
		return each(g, func(int) assay.Score { return assay.Missing("too many comparisons", detail) }), nil
	}
	rubric, choice := s.pick(g)
	comparisons, err := s.jury.compare(ctx, rubric, g, texts, textOf, pairs)
	if err != nil {
		return nil, err
	}
	table := s.schedule.rank(len(texts), drawn, comparisons)
	flatten(table.scores)
	s.add(comparisons, table)
	account := newAccount(texts, comparisons, table, choice)
	return each(g, func(i int) assay.Score { return account.score(textOf[i]) }), nil
}

// distinct returns the texts that a judge would see, each once, and the index of each rollout's.
func distinct(rollouts []assay.Rollout) (texts []string, textOf []int) {
	seen := map[string]int{}
	for i := range rollouts {
		text := judge.Response(&rollouts[i])
		if _, ok := seen[text]; !ok {
			seen[text], texts = len(texts), append(texts, text)
		}
		textOf = append(textOf, seen[text])
	}
	return texts, textOf
}

func each(g *assay.Group, score func(rollout int) assay.Score) []assay.Score {
	scores := make([]assay.Score, len(g.Rollouts))
	for i := range scores {
		scores[i] = score(i)
	}
	return scores
}
