package replay

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/stats"
)

const (
	// deadZone is how far from 0 an advantage must be to have a sign. Dumps hold float32s.
	deadZone = 1e-6
	// shownFlips and maxMissing bound the report's lists.
	shownFlips = 5
	maxMissing = 100
)

var seed = maphash.MakeSeed()

// A standing is how a rollout came out.
type standing struct {
	advantage              float64
	scored, kept, conflict bool
}

func standings(r assay.Result) []standing {
	all := make([]standing, len(r.Rollouts))
	for i, o := range r.Rollouts {
		all[i] = standing{o.Advantage, o.Reward != nil, o.Kept, o.SNR != nil}
	}
	return all
}

// An expected group is one whose result has yet to come out of the engine.
type expected struct {
	tokens []int32
	before []standing // nil without a baseline
	line   uint64     // a hash of its stored result
	apart  string     // who was left out of its comparisons
}

// A comparison builds a Report. Groups are announced with expect, and their
// results given to compare in the same order, perhaps by another goroutine.
type comparison struct {
	report        Report
	hasResults    bool // the baseline is a stored run
	before, after side
	changes       Changes
	agreement     stats.Correlation
	changedLines  int
	given         map[string]bool // the rewards that have had a value
	// groupwise are the rewards whose stored scores compare rollouts, and regrouped
	// counts the groups in which other rollouts would now be compared.
	groupwise []string
	regrouped int

	mu        sync.Mutex
	queue     []expected
	estimated int // rollouts without `tokens`
}

func (c *comparison) warn(format string, args ...any) {
	c.report.Warnings = append(c.report.Warnings, fmt.Sprintf(format, args...))
}

func (c *comparison) expect(g *assay.Group, before []standing, line []byte, apart string) {
	e, estimates := expected{make([]int32, len(g.Rollouts)), before, maphash.Bytes(seed, line), apart}, 0
	for i := range g.Rollouts {
		tokens, estimated := reward.Tokens(&g.Rollouts[i])
		e.tokens[i], estimates = int32(tokens), estimates+stats.Count(estimated)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue, c.estimated = append(c.queue, e), c.estimated+estimates
}

// apart lists the rollouts that gates and masks kept from each group-wise reward.
func (c *comparison) apart(result assay.Result) string {
	var list []byte
	for k, name := range c.groupwise {
		for i, o := range result.Rollouts {
			if o.Scores[name].Skipped {
				list = fmt.Appendf(list, "%d:%d ", k, i)
			}
		}
	}
	return string(list)
}

func (c *comparison) next() expected {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.queue[0]
	c.queue[0], c.queue = expected{}, c.queue[1:]
	return e
}

func (c *comparison) compare(result assay.Result, line []byte) {
	if result.Error != "" {
		cause, detail, _ := strings.Cut(result.Error, ": ")
		c.report.Rejected = stats.CountFailure(c.report.Rejected, cause, fmt.Sprintf("line %d: %s", result.Line, detail))
		return
	}
	e, after := c.next(), standings(result)
	c.report.Groups++
	c.report.Rollouts += len(after)
	c.changedLines += stats.Count(e.line != maphash.Bytes(seed, line))
	c.regrouped += stats.Count(e.apart != c.apart(result))
	c.after.add(after, e.tokens)
	c.countScores(result)
	if e.before == nil {
		return
	}
	c.before.add(e.before, e.tokens)
	for i, was := range e.before {
		if !was.scored && !c.hasResults {
			continue
		}
		from, to := was.advantage, after[i].advantage
		c.agreement.Add(from, to)
		switch {
		case sign(from) == sign(to):
		case sign(to) == 0:
			c.changes.Zeroed++
		case sign(from) == 0:
			c.changes.Revived++
		default:
			c.changes.Flipped++
			flips := append(c.changes.LargestFlips, Flip{result.ID, result.Step, i + 1, from, to}) //nolint:gocritic // it is stored below
			slices.SortStableFunc(flips, func(a, b Flip) int { return cmp.Compare(math.Abs(b.After-b.Before), math.Abs(a.After-a.Before)) })
			c.changes.LargestFlips = flips[:min(len(flips), shownFlips)]
		}
	}
}

func (c *comparison) countScores(result assay.Result) {
	for _, o := range result.Rollouts {
		for name, score := range o.Scores {
			if score.Value != nil {
				c.given[name] = true
			}
			if score.Error == "" {
				continue
			}
			cause, all := score.Cause(), c.report.Missing
			if i := slices.IndexFunc(all, func(m Missing) bool { return m.Reward == name && m.Cause == cause }); i >= 0 {
				all[i].Count++
			} else if len(all) < maxMissing {
				first := fmt.Sprintf("group %s: %s", reward.Excerpt(result.ID), strings.TrimPrefix(score.Error, cause+": "))
				c.report.Missing = append(c.report.Missing, Missing{name, cause, 1, first})
			}
		}
	}
}

func (c *comparison) summary() *Report {
	r := &c.report
	if c.regrouped > 0 {
		c.warn("Gates or masks change who is compared in %s, but the scores of %s still come from the old comparisons. `assay score` may give other values.",
			prose.Count(c.regrouped, "group"), strings.Join(c.groupwise, ", "))
	}
	if c.estimated > 0 {
		c.warn("Lengths are estimated for %s of %s rollouts, which have no `tokens`.", prose.Number(c.estimated), prose.Number(r.Rollouts))
	}
	slices.SortFunc(r.Missing, func(a, b Missing) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Reward, b.Reward), cmp.Compare(a.Cause, b.Cause))
	})
	r.Identical, r.After = c.hasResults && c.changedLines == 0, c.after.summary(true)
	if r.Baseline != "" {
		c.changes.Correlation = pearson(&c.agreement)
		r.Before, r.Changes = new(c.before.summary(c.hasResults)), &c.changes
	}
	return r
}

// A side builds a Side.
type side struct {
	Side
	kept, conflicted int
	length           stats.Correlation
}

func (s *side) add(group []standing, tokens []int32) {
	var n, advantages, lengths float64
	lowest, highest := math.Inf(1), math.Inf(-1)
	for i, r := range group {
		s.kept += stats.Count(r.kept)
		s.conflicted += stats.Count(r.conflict)
		if r.scored {
			n, advantages, lengths = n+1, advantages+r.advantage, lengths+float64(tokens[i])
			lowest, highest = min(lowest, r.advantage), max(highest, r.advantage)
		}
	}
	// Whitening moves a silent group off 0, but all of it together. A group of one has no baseline but 0.
	if len(group) == 1 {
		s.SilentGroups += stats.Count(sign(group[0].advantage) == 0)
		return
	}
	silent := highest-lowest <= deadZone
	s.SilentGroups += stats.Count(silent)
	for i, r := range group {
		if r.scored {
			s.length.Add((r.advantage-advantages/n)*float64(stats.Count(!silent)), float64(tokens[i])-lengths/n)
		}
	}
}

func (s *side) summary(fromResults bool) Side {
	if s.LengthCorrelation = pearson(&s.length); fromResults {
		s.Kept, s.Conflicted = &s.kept, &s.conflicted
	}
	return s.Side
}

func pearson(c *stats.Correlation) *float64 {
	if r, defined := c.Pearson(); defined {
		return &r
	}
	return nil
}

func sign(x float64) int { return stats.Count(x > deadZone) - stats.Count(x < -deadZone) }
