package engine

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/wire"
)

// Stream is like [Engine.Score] in bounded memory. It writes a line of JSON for
// each group and each [*assay.RowError], in order.
func (e *Engine) Stream(ctx context.Context, source iter.Seq2[*assay.Group, error], w io.Writer) (*assay.Summary, error) {
	type scored struct {
		line     wire.Line
		sheet    *sheet
		estimate advantage.Result
		rejected *assay.RowError
	}
	out := newPromptWriter(w)
	defer out.stop()
	backlog := backlog{batches: e.newBatches()}
	defer backlog.close()
	tally := e.newTally()

	// All of a result but its advantages can be had from an empty batch, unless the weights adapt.
	alone := e.estimator.NewBatch()
	err := inOrder(ctx, e, source, func(ctx context.Context, g *assay.Group, rejected *assay.RowError) (r scored, err error) {
		if rejected != nil {
			return scored{line: wire.Encode(assay.Result{Line: rejected.Line, Error: rejected.Cause + ": " + rejected.Detail}), rejected: rejected}, nil
		}
		if r.sheet, err = e.score(ctx, g); err != nil {
			return r, err
		}
		if r.estimate, err = alone.Result(r.sheet.matrix); err == nil {
			r.line = wire.Encode(e.result(r.sheet, r.estimate))
			e.dropEvidence(r.sheet)
		}
		return r, err
	}, func(r scored) error {
		defer r.line.Release()
		switch {
		case r.rejected != nil:
			tally.reject(r.rejected)
		case e.adaptive():
			tally.addScores(r.sheet)
		default:
			tally.addScores(r.sheet)
			tally.addEstimate(r.estimate)
		}
		if e.estimator.DependsOnBatch() || e.adaptive() {
			return backlog.add(r.line, r.sheet)
		}
		return out.write(r.line, r.estimate)
	})
	switch {
	case err != nil:
	case e.adaptive():
		err = backlog.reweigh(ctx, tally, out.write)
	default:
		err = backlog.drain(ctx, out.write)
	}
	// What was scored before a failure is still good.
	if err := cmp.Or(err, out.flush()); err != nil {
		return nil, err
	}
	return tally.summary(backlog.batches), nil
}

// flushDelay is the longest that a finished line waits for others to share a write.
const flushDelay = 20 * time.Millisecond

// A promptWriter buffers lines, but not for long: a program that feeds rows
// through a pipe may wait for each result before it sends the next.
type promptWriter struct {
	mu      sync.Mutex
	w       *bufio.Writer
	timer   *time.Timer // runs while lines wait
	stopped bool
}

func newPromptWriter(w io.Writer) *promptWriter {
	return &promptWriter{w: bufio.NewWriterSize(w, 256<<10)}
}

func (p *promptWriter) write(l wire.Line, estimate advantage.Result) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		// An error sticks to the bufio.Writer, and the next write reports it.
		p.timer = time.AfterFunc(flushDelay, func() { _ = p.flush() })
	}
	_, err := p.w.Write(l.Complete(p.w.AvailableBuffer(), estimate))
	return err
}

func (p *promptWriter) flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer = nil; p.stopped {
		return nil
	}
	return p.w.Flush()
}

// stop ensures that nothing is written later.
func (p *promptWriter) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
}
