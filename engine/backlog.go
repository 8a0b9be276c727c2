package engine

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"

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
		if err := b.batches.of(s.group.Step).Add(s.matrix); err != nil {
			return err
		}
	}
	if b.count++; b.encoder == nil {
		b.encoder = gob.NewEncoder(&b.spool)
	}
	return b.encoder.Encode(&w)
}

// drain hands over every line, in order, with its final advantages.
func (b *backlog) drain(ctx context.Context, write func(wire.Line, advantage.Result) error) error {
	decoder := gob.NewDecoder(bufio.NewReaderSize(io.NewSectionReader(&b.spool, 0, b.spool.Size()), 256<<10))
	var text []byte
	for range b.count {
		w := waiting{Text: text}
		if err := decoder.Decode(&w); err != nil {
			return fmt.Errorf("reading results back from disk: %w", err)
		}
		text = w.Text
		var estimate advantage.Result
		if len(w.Gaps) > 0 {
			var step *int64
			if w.HasStep {
				step = &w.Step
			}
			var err error
			if estimate, err = b.batches.of(step).Result(w.Matrix); err != nil {
				return err
			}
		}
		if err := cmp.Or(ctx.Err(), write(wire.Line{Text: &w.Text, Gaps: w.Gaps}, estimate)); err != nil {
			return err
		}
	}
	return nil
}

func (b *backlog) close() { _ = b.spool.Close() }
