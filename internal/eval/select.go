package eval

// This file is best-of-N. The knockout is Skill-RM's, but each comparison is
// judged in both orders, where theirs is one call with sides set by a coin.

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/stats"
)

// A Method is a way to find the best response.
type Method string

// The methods.
const (
	ByScore    Method = "score"
	ByKnockout Method = "knockout"
)

// SelectOptions adjust [Judge.Select].
type SelectOptions struct {
	// Method is by default a knockout for a recipe that compares, and scores for any other.
	Method Method
	// N is how many of each case's responses are candidates; 0 means all.
	N int
}

// A Pick is the response chosen for one case.
type Pick struct {
	ID string `json:"id,omitempty"`
	// Index is its place in the row, from 0.
	Index int `json:"index"`
	// Prompt and Response are as the row has them: text or messages.
	Prompt   any      `json:"prompt,omitempty"`
	Response any      `json:"response"`
	Reward   *float64 `json:"reward,omitempty"`
	// Drawn reports that chance had a part: it tied for the top score, or won a round on a coin.
	Drawn bool `json:"drawn,omitempty"`
	// Error is the first failure among the case's scores or comparisons.
	Error string `json:"error,omitempty"`
}

// A Selection is the outcome of best-of-N on a set.
type Selection struct {
	// Picks has one for each case.
	Picks []Pick `json:"-"`

	Recipe string `json:"recipe"`
	Method Method `json:"method"`
	Groups int    `json:"groups"`
	// Comparisons counts a knockout's rounds, and Draws the rounds or top scores left to chance.
	Comparisons       int  `json:"comparisons"`
	Draws             int  `json:"draws"`
	ReferenceAssisted bool `json:"reference_assisted"`

	// Rate is the mean label of the picks, where all candidates have labels. It is nil without any.
	*Rate
	// Baselines are first, random, majority and oracle, on the same groups.
	Baselines []Category `json:"baselines,omitempty"`
	// Curve is the mean label of the pick among the first 1, 2, 4… of the shuffled candidates.
	Curve []Stage `json:"curve,omitempty"`

	Missing  []assay.Failure `json:"missing,omitempty"`
	Rejected []assay.Failure `json:"rejected,omitempty"`
	Cost     Cost            `json:"cost"`
	Notes    []string        `json:"notes,omitempty"`
}

// A Stage is the accuracy after some number of candidates.
type Stage struct {
	Candidates int     `json:"candidates"`
	Accuracy   float64 `json:"accuracy"`
}

// Complete reports whether every row was read and every score came back.
func (s *Selection) Complete() bool { return len(s.Missing)+len(s.Rejected) == 0 }

// A contest is the search for one case's best response.
type contest struct {
	*Case
	lot lot
	// entrants are the candidates, shuffled, and first is the one to take without a recipe.
	entrants []int
	first    int
	// champions[k] is the best of the first k+1 entrants.
	champions []int
	scores    []Score // nil in a knockout
	drawn     bool
	failure   string
}

// Select picks a response for each case. Labels play no part in that: they
// only measure the picks afterwards.
func (j *Judge) Select(ctx context.Context, set *Set, opts SelectOptions) (*Selection, error) {
	s := &Selection{Method: cmp.Or(opts.Method, ByScore), Groups: len(set.Cases), Rejected: set.Rejected, Notes: slices.Concat(set.Notes, j.blind.notes(set))}
	if opts.Method == "" && j.blind.pairwise {
		s.Method = ByKnockout
	}
	contests := make([]*contest, len(set.Cases))
	for i, c := range set.Cases {
		contests[i] = newContest(c, newLot(j.opts.Seed, c, i), opts.N)
	}
	play := j.byScore
	if s.Method == ByKnockout {
		play = j.byKnockout
	}
	if err := play(ctx, contests, s); err != nil {
		return nil, err
	}
	for _, c := range contests {
		i := c.champions[len(c.champions)-1]
		pick := Pick{ID: c.Group.ID, Index: i, Response: c.response(i), Drawn: c.drawn, Error: c.failure}
		if c.Group.Prompt != nil {
			pick.Prompt = c.Group.Fields["prompt"]
		}
		if c.scores != nil && !math.IsNaN(c.scores[i].Reward) {
			pick.Reward = &c.scores[i].Reward
		}
		s.Picks = append(s.Picks, pick)
	}
	s.Cost = j.cost()
	return s, s.measure(ctx, set, contests)
}

// response returns a response's text or its messages, as the row has them, or nil if it has neither.
func (c *Case) response(i int) any {
	switch r := &c.Group.Rollouts[i]; {
	case r.NoText:
		return nil
	case r.Messages == nil:
		return r.Text
	}
	if object, _ := c.written[i].(map[string]any); object["messages"] != nil {
		return object["messages"]
	}
	return c.written[i]
}

// newContest takes the row's first n responses if they are as sampled. Where
// the chosen ones come first, it takes the first n of a shuffle.
func newContest(c *Case, lot lot, n int) *contest {
	rollouts := c.Group.Rollouts
	if n <= 0 || n > len(rollouts) {
		n = len(rollouts)
	}
	if !c.sorted {
		return &contest{Case: c, lot: lot, entrants: lot.shuffle(rollouts[:n])}
	}
	entrants := lot.shuffle(rollouts)[:n]
	return &contest{Case: c, lot: lot, entrants: entrants, first: entrants[0]}
}

func (c *contest) fail(s *Selection, failure string) {
	c.failure, s.Missing = cmp.Or(c.failure, failure), countError(s.Missing, c.Case, failure)
}

// byScore gives a tie to whichever comes first in the shuffle. A response
// without a score is picked only if none has one.
func (j *Judge) byScore(ctx context.Context, contests []*contest, s *Selection) (err error) {
	tasks := make([]task, len(contests))
	for k, c := range contests {
		tasks[k] = task{c.Case, c.lot, c.entrants, func(result *assay.Result) {
			c.scores = j.scores(len(c.Labels), c.entrants, result.Rollouts)
			best := c.entrants[0]
			for _, i := range c.entrants {
				own, top := c.scores[i], c.scores[best]
				switch c.fail(s, own.Error); {
				case i == best || own.Error != "" && top.Error == "":
				case own.Error == "" && top.Error != "" || sign(own.over(top)) > 0:
					best, c.drawn = i, false
				case sign(own.over(top)) == 0:
					c.drawn = true
				}
				c.champions = append(c.champions, best)
			}
			s.Draws += stats.Count(c.drawn)
		}}
	}
	s.ReferenceAssisted, err = j.do(ctx, tasks, 0, 1)
	return err
}

// byKnockout has each entrant in turn challenge the champion: N−1 comparisons.
// A tie or a failure is settled by a coin. All cases play a round together.
func (j *Judge) byKnockout(ctx context.Context, contests []*contest, s *Selection) error {
	rounds := 0
	for _, c := range contests {
		c.champions, rounds = append(c.champions, c.entrants[0]), max(rounds, len(c.entrants)-1)
	}
	for round := range rounds {
		var tasks []task
		for _, c := range contests {
			if round+1 >= len(c.entrants) {
				continue
			}
			champion, challenger := c.champions[round], c.entrants[round+1]
			tasks = append(tasks, j.duel(c.Case, c.lot, c.entrants, Pair{challenger, champion}, func(v Verdict) {
				if c.fail(s, v.Error); v.net() == 0 {
					s.Draws, c.drawn = s.Draws+1, true
				}
				if v.net() > 0 || v.net() == 0 && c.lot.coin(round) {
					champion, c.drawn = challenger, v.net() == 0
				}
				c.champions = append(c.champions, champion)
			}))
		}
		assisted, err := j.do(ctx, tasks, share(round, rounds), share(round+1, rounds))
		if err != nil {
			return err
		}
		s.Comparisons, s.ReferenceAssisted = s.Comparisons+len(tasks), s.ReferenceAssisted || assisted
	}
	return nil
}
