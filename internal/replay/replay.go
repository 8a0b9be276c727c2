// Package replay computes a stored run or a trainer's dump again from the scores
// that it already has, and reports what changed. Its engines are built with
// [engine.Options.Replay], so nothing is called or started.
package replay

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/wire"
)

// A MismatchError says that the recipe asks for what the run or dump does not have.
type MismatchError struct{ Problem string }

func (e *MismatchError) Error() string { return e.Problem }

func mismatchf(format string, args ...any) error { return &MismatchError{fmt.Sprintf(format, args...)} }

// A replay passes groups through an engine, and its lines to a comparison and a writer.
type replay struct {
	engine *engine.Engine
	comparison
	out     io.Writer
	partial []byte // the start of a line
}

func newReplay(ctx context.Context, e *engine.Engine, out io.Writer) (*replay, error) {
	// The summary of nothing has only the warnings about the recipe itself.
	summary, err := e.Stream(ctx, func(func(*assay.Group, error) bool) {}, io.Discard)
	if err != nil {
		return nil, err
	}
	r := &replay{engine: e, out: out}
	r.report.Warnings, r.after.Estimator, r.given = summary.Warnings, e.Estimator(), map[string]bool{}
	return r, nil
}

// stream replays groups whose batches are their steps.
func (r *replay) stream(ctx context.Context, groups iter.Seq2[*assay.Group, error]) error {
	_, err := r.engine.Stream(ctx, groups, r)
	return err
}

// Write takes the engine's lines, in pieces of any size.
func (r *replay) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if r.partial = append(r.partial, piece...); !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		result, err := wire.Decode(r.partial)
		if err != nil {
			return 0, err
		}
		r.compare(result, r.partial)
		r.partial = r.partial[:0]
	}
	return r.out.Write(p)
}

// finish returns the report, unless a reward that was to be read from the
// rollouts was found in none. The remedy ends that error.
func (r *replay) finish(readFromRollouts func(reward string) bool, remedy string) (*Report, error) {
	for _, m := range r.report.Missing {
		if m.Cause == "not given" && !r.given[m.Reward] && readFromRollouts(m.Reward) {
			return nil, mismatchf("no rollout has a value for the reward %s (%s); %s", m.Reward, m.First, remedy)
		}
	}
	return r.summary(), nil
}

// groupwise names the rewards of e that compare rollouts in the recipe that made their scores.
func groupwise(e, scoredBy *engine.Engine) (names []string) {
	for _, r := range e.Rewards() {
		if slices.ContainsFunc(scoredBy.Rewards(), func(by engine.Reward) bool { return by.Name == r.Name && by.Groupwise }) {
			names = append(names, r.Name)
		}
	}
	return names
}
