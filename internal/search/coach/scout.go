package coach

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/search/seek"
)

// A Scout collects branching points. At each step it samples actions, has a
// panel place the most varied of them, and goes on from the best.
type Scout struct {
	// Samplers each draft an action at four temperatures.
	Samplers []*llm.Model
	Panel    []judge.Juror
	Seed     int
}

const (
	// keptActions are placed at each step. With under fewestActions, a correlation says too little to train on.
	keptActions, fewestActions = 4, 3
	fewestBallots              = 2
)

// A Branch is one step of a scout's run.
type Branch struct {
	Point
	// Source is for the caller to name the question by.
	Source string
	// Depth counts the turns before it, and Limit those allowed.
	Depth, Limit int
	// Dropped says why the point is no use for training, or is "".
	Dropped string
	// Error is the first failure among its calls. Alone, it does not drop the point.
	Error string
}

// Why a point is dropped.
const (
	FirstStep  = "at the first step"
	TooAlike   = "with under three different actions"
	Unplaced   = "with under two valid ballots"
	AllTheSame = "where the panel tied every action"
)

// Run is [seek.Run] along the panel's choices. Turns must be set.
func (s *Scout) Run(ctx context.Context, o seek.Options, question string) (record *seek.Record, branches []Branch, err error) {
	o.Choose = func(ctx context.Context, t *agent.Turn, r *seek.Record) (*llm.Reply, error) {
		b := Branch{Point: Point{State: newState(question, r.Searches)}, Depth: t.Number, Limit: o.Turns}
		reply, err := s.branch(ctx, t, &b)
		if len(r.Searches) == 0 {
			b.Dropped = FirstStep
		}
		if err == nil {
			branches = append(branches, b)
		}
		return reply, err
	}
	record, err = seek.Run(ctx, o, question)
	return record, branches, err
}

func (s *Scout) branch(ctx context.Context, t *agent.Turn, b *Branch) (*llm.Reply, error) {
	temperatures := []float64{0.1, 0.4, 0.7, 1}
	drafts, failure, err := surviving(ctx, len(s.Samplers)*len(temperatures), func(ctx context.Context, i int) (*llm.Reply, error) {
		return t.Draft(ctx, agent.Draft{Model: s.Samplers[i%len(s.Samplers)], Temperature: &temperatures[i/len(s.Samplers)]})
	})
	if err != nil || len(drafts) == 0 {
		return nil, cmp.Or(err, failure)
	}
	b.note(failure)
	actions, replies := distinct(drafts)
	if len(actions) < fewestActions {
		b.Dropped = TooAlike
	}
	if len(actions) == 0 {
		return drafts[0], nil
	}
	if b.Actions, err = varied(ctx, actions, keptActions); err != nil || len(actions) == 1 {
		return replies[actions[0]], err
	}
	ballots, failure, err := surviving(ctx, len(s.Panel), func(ctx context.Context, j int) ([]float64, error) {
		rng := reward.Rand(s.Seed, nil, b.Question, fmt.Sprint("panel ", b.Depth, j))
		places, _, err := place(ctx, s.Panel[j], b.prompt(placing), b.Actions, rng)
		return places, err
	})
	if b.note(failure); err != nil || len(ballots) < fewestBallots {
		b.Dropped = Unplaced
		return replies[actions[0]], err
	}
	if b.Borda = bordaCount(ballots); b.tied() {
		b.Dropped = cmp.Or(b.Dropped, AllTheSame)
	}
	return replies[b.Actions[slices.Index(b.Borda, slices.Min(b.Borda))]], nil
}

func (b *Branch) note(failure error) {
	if failure != nil && b.Error == "" {
		b.Error = failure.Error()
	}
}

// surviving returns the results of the calls that did not fail, in order, and the first failure.
func surviving[T any](ctx context.Context, n int, call func(context.Context, int) (T, error)) (results []T, failure, err error) {
	all, failures, err := judge.Try(ctx, n, call)
	for i, result := range all {
		if failures[i] == nil {
			results = append(results, result)
		} else if failure == nil {
			failure = failures[i]
		}
	}
	return results, failure, err
}

// distinct returns the actions that differ by more than letter case, and the first draft of each.
func distinct(drafts []*llm.Reply) (actions []string, replies map[string]*llm.Reply) {
	replies = map[string]*llm.Reply{}
	for _, draft := range drafts {
		reply, action := clean(draft)
		if action != "" && !slices.ContainsFunc(actions, func(seen string) bool { return strings.EqualFold(seen, action) }) {
			actions, replies[action] = append(actions, action), reply
		}
	}
	return actions, replies
}

// varied keeps n actions: the longest, then each time the one whose highest BM25 score against those kept is lowest.
func varied(ctx context.Context, actions []string, n int) (kept []string, _ error) {
	passages := make([]search.Passage, len(actions))
	next := 0
	for i, action := range actions {
		if passages[i] = (search.Passage{ID: strconv.Itoa(i), Text: action}); len(action) > len(actions[next]) {
			next = i
		}
	}
	index := bm25.Of(passages)
	hits := make([][]search.Hit, len(actions))
	for i, action := range actions {
		var err error
		if hits[i], err = index.Search(ctx, action, len(actions)); err != nil {
			return nil, err
		}
	}
	likeness := make([]float64, len(actions))
	for range min(n, len(actions)) {
		kept, likeness[next] = append(kept, actions[next]), math.Inf(1)
		for i := range actions {
			for _, hit := range hits[i] {
				if hit.ID == passages[next].ID {
					likeness[i] = max(likeness[i], hit.Score)
				}
			}
		}
		next = slices.Index(likeness, slices.Min(likeness))
	}
	return kept, nil
}
