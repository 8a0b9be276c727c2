package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/recorded"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/wire"
)

// Stored replays a run, and writes its new results. If e is nil, the recipe is the run's own.
func Stored(ctx context.Context, s *store.Store, run store.Run, e *engine.Engine, out io.Writer) (*Report, error) {
	opts := engine.Options{Replay: true, Calibrating: !isWeighted(s.Rows(ctx, run))}
	own, err := engine.New(fmt.Sprintf("the recipe of run %d", run.ID), run.Recipe, opts)
	if err != nil {
		return nil, err
	}
	shared := &recorded.Run{Rewards: map[string]bool{}, OwnRecipe: e == nil}
	for _, reward := range own.Rewards() {
		shared.Rewards[reward.Name] = true
	}
	if e == nil {
		e = own
	}
	r, err := newReplay(ctx, e, out)
	if err != nil {
		return nil, err
	}
	r.report.Baseline, r.before.Estimator, r.hasResults = fmt.Sprintf("run %d", run.ID), own.Estimator(), true
	r.groupwise = groupwise(e, own)
	if err := r.checkRewards(own.Rewards()); err != nil {
		return nil, err
	}

	groups := r.groups(s.Rows(ctx, run), shared)
	if run.Status == store.Served {
		var starts []int
		if starts, err = s.RequestStarts(ctx, run); err == nil {
			err = r.requests(ctx, groups, starts)
		}
	} else {
		err = r.stream(ctx, groups)
	}
	if err != nil {
		return nil, err
	}
	switch {
	case run.Status == store.Unfinished || run.Status == store.Failed:
		r.warn("The run is %s, so it may lack some of its results.", run.Status)
	case shared.OwnRecipe && r.changedLines > 0:
		r.warn("The run's own recipe did not give the same bytes for %d of its results. It was made by assay %s.", r.changedLines, run.Version)
	}
	return r.finish(func(name string) bool { return !shared.Rewards[name] }, "a replay scores nothing, so remove it or use `assay score`")
}

// isWeighted reports whether a run's results have a weighting. Those of `assay
// calibrate` have none, whatever their recipe says.
func isWeighted(rows iter.Seq2[store.Row, error]) bool {
	for row := range rows { // An error will come again in the replay itself.
		if result, err := wire.Decode(row.Line); err == nil && result.Error == "" {
			return result.Weighting != nil
		}
	}
	return false
}

// checkRewards compares the recipe's rewards with the run's.
func (r *replay) checkRewards(had []engine.Reward) error {
	var names []string
	for _, reward := range had {
		names = append(names, reward.Name)
	}
	for _, reward := range r.engine.Rewards() {
		switch i := slices.Index(names, reward.Name); {
		case i < 0 && reward.Type != "given":
			return mismatchf("the recipe names the reward %s, but %s has scores only for %s; a replay scores nothing, "+
				"so rename or remove it, or use `assay score`, which repeats no cached call", reward.Name, r.report.Baseline, strings.Join(names, ", "))
		case i >= 0 && reward.Fingerprint != had[i].Fingerprint && (reward.Type != "given" || had[i].Type == "given"):
			r.warn("The settings of %s differ from the run's, but its stored scores were used as they are. Only `assay score` applies new ones.", reward.Name)
		}
	}
	return nil
}

// groups turns rows back into what the engine was given, each group carrying its result.
func (r *replay) groups(rows iter.Seq2[store.Row, error], run *recorded.Run) iter.Seq2[*assay.Group, error] {
	return func(yield func(*assay.Group, error) bool) {
		for row, err := range rows {
			var g *assay.Group
			if err == nil {
				g, err = r.group(row, run)
			}
			if !yield(g, err) {
				return
			}
		}
	}
}

func (r *replay) group(row store.Row, run *recorded.Run) (*assay.Group, error) {
	result, err := wire.Decode(row.Line)
	if err != nil {
		return nil, fmt.Errorf("%s has a damaged result: %w", r.report.Baseline, err)
	}
	if result.Error != "" {
		cause, detail, _ := strings.Cut(result.Error, ": ")
		return nil, &assay.RowError{Line: result.Line, Cause: cause, Detail: detail}
	}
	if len(row.Input) == 0 {
		return nil, fmt.Errorf("%s was recorded without its rollouts, whose lengths a replay needs; score it again without --no-inputs, which repeats no cached call", r.report.Baseline)
	}
	g, err := Input(row.Input, result)
	if err != nil {
		return nil, fmt.Errorf("%s has a damaged input for group %.60q: %w", r.report.Baseline, result.ID, err)
	}
	recorded.Attach(g, &recorded.Group{Run: run, Result: result})
	r.expect(g, standings(result), row.Line, r.apart(result))
	return g, nil
}

// Input reads the group that was stored with a result.
func Input(input []byte, result assay.Result) (*assay.Group, error) {
	// It met the run's own limit on nesting, which may have been raised.
	parsed, err := jsonx.Options{MaxDepth: len(input)}.Parse(string(input))
	if err != nil {
		return nil, err
	}
	record, _ := parsed.(map[string]any)
	g, err := assay.ParseGroup(record)
	if err != nil {
		return nil, err
	}
	if len(g.Rollouts) != len(result.Rollouts) {
		return nil, fmt.Errorf("%d responses for %d results", len(g.Rollouts), len(result.Rollouts))
	}
	g.ID, g.Step = result.ID, result.Step
	return g, nil
}

// requests replays a served run, whose batches never spanned two requests.
func (r *replay) requests(ctx context.Context, groups iter.Seq2[*assay.Group, error], starts []int) error {
	var request []*assay.Group
	var results []assay.Result // with only the rejected rows filled in
	var lines []byte
	flush := func() error {
		computed, err := r.engine.Score(ctx, request)
		if err != nil {
			return err
		}
		lines = lines[:0]
		for _, result := range results {
			if result.Error == "" {
				result, computed = computed[0], computed[1:]
			}
			start := len(lines)
			lines = wire.Append(lines, result)
			r.compare(result, lines[start:])
		}
		request, results = nil, nil
		_, err = r.out.Write(lines)
		return err
	}
	seq := 0
	for g, err := range groups {
		if _, begins := slices.BinarySearch(starts, seq); begins {
			if err := flush(); err != nil {
				return err
			}
		}
		seq++
		switch rejected, ok := errors.AsType[*assay.RowError](err); {
		case ok:
			results = append(results, assay.Result{Line: rejected.Line, Error: rejected.Cause + ": " + rejected.Detail})
		case err != nil:
			return err
		default:
			request, results = append(request, g), append(results, assay.Result{})
		}
	}
	return flush()
}
