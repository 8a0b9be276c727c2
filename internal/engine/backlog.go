package engine

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/spool"
	"github.com/assay/assay/internal/wire"
)

// A backlog holds lines until their batches are complete.
type backlog struct {
	batches *batches
	spool   spool.Spool
	encoder *gob.Encoder
	count   int
}

// A waiting line has what is needed to fill its gaps. A rejected row has none.
type waiting struct {
	Text   []byte
	Gaps   []int
	Matrix advantage.Group
	// Gob would not tell a pointer to step 0 from nil.
	Step    int64
	HasStep bool
}

// add keeps a line. The sheet is nil for a rejected row.
func (b *backlog) add(l wire.Line, s *sheet) error {
	w := waiting{Text: *l.Text, Gaps: l.Gaps}
	if s != nil {
		if w.Matrix, w.HasStep = s.matrix, s.group.Step != nil; w.HasStep {
			w.Step = *s.group.Step
		}
		if b.batches.engine.adaptive() {
			b.batches.observe(s)
		} else if err := b.batches.of(s.group.Step).Add(s.matrix); err != nil {
			return err
		}
	}
	if b.count++; b.encoder == nil {
		b.encoder = gob.NewEncoder(&b.spool)
	}
	return b.encoder.Encode(&w)
}

// each visits the lines in order, with their batches. A rejected row's is nil.
func (b *backlog) each(ctx context.Context, visit func(*waiting, *batch) error) error {
	decoder := gob.NewDecoder(bufio.NewReaderSize(io.NewSectionReader(&b.spool, 0, b.spool.Size()), 256<<10))
	var text []byte
	for range b.count {
		w := waiting{Text: text}
		if err := decoder.Decode(&w); err != nil {
			return fmt.Errorf("reading results back from disk: %w", err)
		}
		text = w.Text
		var batch *batch
		switch {
		case len(w.Gaps) == 0:
		case w.HasStep:
			batch = b.batches.of(&w.Step)
		default:
			batch = b.batches.of(nil)
		}
		if err := cmp.Or(ctx.Err(), visit(&w, batch)); err != nil {
			return err
		}
	}
	return nil
}

// drain hands over every line, in order, with its final advantages.
func (b *backlog) drain(ctx context.Context, write func(wire.Line, advantage.Result) error) error {
	return b.each(ctx, func(w *waiting, batch *batch) (err error) {
		var estimate advantage.Result
		if batch != nil {
			if estimate, err = batch.Result(w.Matrix); err != nil {
				return err
			}
		}
		return write(wire.Line{Text: &w.Text, Gaps: w.Gaps}, estimate)
	})
}

// reweigh is like drain for adaptive weights, which leave only a line's scores
// as they were. It adds the estimates to the tally.
func (b *backlog) reweigh(ctx context.Context, t *tally, write func(wire.Line, advantage.Result) error) error {
	e := b.batches.engine
	err := b.batches.settle(ctx)
	if err == nil && e.estimator.DependsOnBatch() {
		err = b.each(ctx, func(w *waiting, batch *batch) error {
			if batch == nil {
				return nil
			}
			return batch.Add(w.Matrix)
		})
	}
	if err != nil {
		return err
	}
	return b.each(ctx, func(w *waiting, batch *batch) error {
		if batch == nil {
			return write(wire.Line{Text: &w.Text}, advantage.Result{})
		}
		draft, err := wire.Decode(wire.Line{Text: &w.Text, Gaps: w.Gaps}.Draft())
		if err != nil {
			return fmt.Errorf("reading results back from disk: %w", err)
		}
		estimate, err := batch.Result(w.Matrix)
		if err != nil {
			return err
		}
		t.addEstimate(estimate)
		s := e.sheetOf(draft)
		s.matrix, s.weighting = w.Matrix, batch.weighting
		line := wire.Encode(e.result(s, estimate))
		defer line.Release()
		return write(line, estimate)
	})
}

// sheetOf returns the scores from which a result was made.
func (e *Engine) sheetOf(r assay.Result) *sheet {
	s := &sheet{group: &assay.Group{ID: r.ID, Step: r.Step}, scores: make([][]assay.Score, len(e.columns))}
	for _, o := range r.Rollouts {
		s.failedGate = append(s.failedGate, o.FailedGate)
		for _, c := range e.columns {
			if score, applies := o.Scores[c.name]; applies {
				s.scores[c.index] = append(s.scores[c.index], score)
			}
		}
	}
	return s
}

func (b *backlog) close() { _ = b.spool.Close() }
