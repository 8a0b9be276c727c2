package eval

import (
	"cmp"
	"context"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
)

// Options adjust a [Judge]. The zero value is ready to use.
type Options struct {
	// Seed changes every shuffle and coin.
	Seed int64
	// Show names columns that the recipe may see besides those that it names.
	Show []string
	// PerResponse names lists with an item for each response, to show and to shuffle with them.
	PerResponse []string
	// HideReference withholds references even from a recipe that reads them.
	HideReference bool
	// Progress, if not nil, is told of the rollouts in each batch as it starts,
	// and the share of the work that ends with it.
	Progress func(rollouts int, share float64)
	// Observe, if not nil, is given each result whole, in order, with the indexes
	// in the case of the responses that were scored together.
	Observe func(c *Case, responses []int, result *assay.Result)
}

// A Judge runs a recipe on cases without showing it their labels.
type Judge struct {
	engine  *engine.Engine
	rewards []engine.Reward
	blind   *blind
	opts    Options
}

// NewJudge returns a judge that uses the engine, and does not close it.
func NewJudge(e *engine.Engine, opts Options) *Judge {
	return &Judge{engine: e, rewards: e.Rewards(), blind: newBlind(e, opts), opts: opts}
}

// A Run is what a recipe made of a set.
type Run struct {
	// Findings has one for each case.
	Findings []Finding
	// Pairwise reports that the findings hold verdicts only.
	Pairwise          bool
	ReferenceAssisted bool
	// Penalties reports that the best reward is 0, which is then the default threshold.
	Penalties bool
	// Cost is what the engine has spent since it was built.
	Cost  Cost
	Notes []string
}

// A Finding is what a recipe made of a case.
type Finding struct {
	// Scores has one for each response, unless the recipe only compares.
	Scores []Score
	// Verdicts has one for each of the case's pairs.
	Verdicts []Verdict
	// Order is the shuffle in which the responses were scored.
	Order []int
}

// Run scores every case. A recipe that compares responses gets each pair as a
// group of two; any other gets each case whole.
func (j *Judge) Run(ctx context.Context, set *Set) (*Run, error) {
	run := &Run{Findings: make([]Finding, len(set.Cases)), Pairwise: j.blind.pairwise, Notes: j.blind.notes(set)}
	run.Penalties = onlyPenalties(j.rewards)
	var tasks []task
	for i, c := range set.Cases {
		lot := newLot(j.opts.Seed, c, i)
		f := &run.Findings[i]
		f.Order = lot.shuffle(c.Group.Rollouts)
		switch {
		case !j.blind.pairwise:
			tasks = append(tasks, j.scoring(c, lot, f, j.blind.seesPlace && set.Form != Expected)...)
		case set.Form != RewardBench2 || c.Category != tiesSubset:
			pairs := c.Preferences()
			f.Verdicts = make([]Verdict, len(pairs))
			for k, p := range pairs {
				tasks = append(tasks, j.duel(c, lot, f.Order, p, func(v Verdict) { f.Verdicts[k] = v }))
			}
		}
	}
	var err error
	run.ReferenceAssisted, err = j.do(ctx, tasks, 0, 1)
	run.Cost = j.cost()
	return run, err
}

// A task is some of a case's responses to score together, and what to do with their result.
type task struct {
	c         *Case
	lot       lot
	responses []int
	done      func(*assay.Result)
}

// scoring returns the tasks that fill a finding. If twice, the second has the
// order reversed, so that every pair is seen both ways.
func (j *Judge) scoring(c *Case, lot lot, f *Finding, twice bool) []task {
	forth := task{c, lot, f.Order, func(result *assay.Result) {
		f.Scores = j.scores(len(c.Labels), f.Order, result.Rollouts)
		for _, p := range c.Preferences() {
			better, worse := f.Scores[p.Better], f.Scores[p.Worse]
			gap := better.over(worse)
			f.Verdicts = append(f.Verdicts, Verdict{Pair: p, Margins: [2]float64{gap, gap}, Error: cmp.Or(better.Error, worse.Error)})
		}
	}}
	if !twice {
		return []task{forth}
	}
	reversed := slices.Clone(f.Order)
	slices.Reverse(reversed)
	return []task{forth, {c, lot, reversed, func(result *assay.Result) {
		again := j.scores(len(c.Labels), reversed, result.Rollouts)
		for k := range f.Verdicts {
			v := &f.Verdicts[k]
			order := 1
			if slices.Index(reversed, v.Better) < slices.Index(reversed, v.Worse) {
				order = 0
			}
			better, worse := again[v.Better], again[v.Worse]
			v.Margins[order], v.Ordered, v.Error = better.over(worse), true, cmp.Or(v.Error, better.Error, worse.Error)
		}
		for i, second := range again {
			s := &f.Scores[i]
			s.Reward, s.Barred, s.Error = (s.Reward+second.Reward)/2, s.Barred || second.Barred, cmp.Or(s.Error, second.Error)
		}
	}}}
}

// scores puts the outcomes of some of n responses back in the row's order.
func (j *Judge) scores(n int, responses []int, outcomes []assay.Outcome) []Score {
	scores := make([]Score, n)
	for k, i := range responses {
		scores[i] = readScore(j.rewards, &outcomes[k])
	}
	return scores
}

// duel returns the task that compares a pair, which it lists as the shuffle does.
func (j *Judge) duel(c *Case, lot lot, shuffle []int, p Pair, done func(Verdict)) task {
	responses, better := []int{p.Better, p.Worse}, 0
	if slices.Index(shuffle, p.Worse) < slices.Index(shuffle, p.Better) {
		responses, better = []int{p.Worse, p.Better}, 1
	}
	return task{c, lot, responses, func(result *assay.Result) {
		v := readVerdict(j.rewards, result.Weighting, &result.Rollouts[better], &result.Rollouts[1-better])
		v.Pair = p
		done(v)
	}}
}

// batchSize bounds the evidence in memory, and is enough to keep a model busy.
const batchSize = 2048

// do runs tasks, which are the work between two shares of the whole, and calls
// their done functions in order. It reports whether a reference was shown.
func (j *Judge) do(ctx context.Context, tasks []task, from, to float64) (assisted bool, err error) {
	started := 0
	for batch := range slices.Chunk(tasks, batchSize) {
		groups, rollouts := make([]*assay.Group, len(batch)), 0
		for i, t := range batch {
			var shown bool
			groups[i], shown = j.blind.view(t.c, t.lot.alias(), t.responses)
			assisted, rollouts = assisted || shown, rollouts+len(t.responses)
		}
		if started += len(batch); j.opts.Progress != nil {
			j.opts.Progress(rollouts, from+(to-from)*float64(started)/float64(len(tasks)))
		}
		results, err := j.engine.Score(ctx, groups)
		if err != nil {
			return assisted, err
		}
		for i, t := range batch {
			if t.done(&results[i]); j.opts.Observe != nil {
				j.opts.Observe(t.c, t.responses, &results[i])
			}
		}
	}
	return assisted, nil
}

func (j *Judge) cost() (c Cost) {
	for _, m := range j.engine.Usage() {
		c = Cost{c.Calls + m.Calls, c.Reused + m.Reused, c.Failed + m.Failed, c.InputTokens + m.InputTokens, c.OutputTokens + m.OutputTokens, c.Price + m.Cost}
	}
	return c
}
