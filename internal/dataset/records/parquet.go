package records

import (
	"errors"
	"io"

	"github.com/assay/assay/internal/dataset/parquet"
	"github.com/assay/assay/internal/spool"
)

// openParquet reads whole or, if that is nil, a copy of r: Parquet's schema
// is at its end.
func (s *Source) openParquet(r io.Reader, whole *io.SectionReader) error {
	if whole == nil {
		copied := new(spool.Spool)
		s.closers = append(s.closers, copied)
		if _, err := io.Copy(copied, r); err != nil {
			return err
		}
		whole = io.NewSectionReader(copied, 0, copied.Size())
	}
	file, err := parquet.Open(whole, whole.Size(), s.opts.MaxRowBytes, s.opts.MaxDepth)
	if err != nil {
		return err
	}
	s.Table = true
	s.meter.done.Store(0)
	s.meter.total.Store(file.NumRows())
	s.records = func(yield func(Record, error) bool) {
		for fields, err := range file.Rows() {
			n := int(s.meter.done.Add(1))
			if errors.Is(err, parquet.ErrRowTooLarge) {
				err = s.opts.tooLarge(n, n)
			}
			if !yield(Record{Line: n, Fields: fields}, err) {
				return
			}
		}
	}
	return nil
}
