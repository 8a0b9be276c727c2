// Package records reads the rows of a data file, whatever its format, as
// objects of jsonx values. It knows nothing of what the columns mean.
package records

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/assay/assay/internal/jsonx"
)

// DefaultMaxRowBytes is the size of the largest row, unless Options says otherwise.
const DefaultMaxRowBytes = 64 << 20

// Options adjust reading.
type Options struct {
	// MaxRowBytes limits the size of a row; 0 means DefaultMaxRowBytes.
	MaxRowBytes int
	// MaxDepth limits nesting; 0 means jsonx.DefaultMaxDepth.
	MaxDepth int
	// Expects reports whether the caller has a use for a column of this name.
	// It tells a header from the titles above it, and a row from a wrapper
	// around rows. It must be set.
	Expects func(column string) bool
	// Headless allows text whose header, if any, names fewer than two expected
	// columns. Each line that is not blank is then a record of one field, [WholeLine].
	Headless bool
}

// Traits say how a format's records are to be taken.
type Traits struct {
	// Table reports that every record has the same columns.
	Table bool
	// Untyped reports that every value is the text of a cell. See [Infer].
	Untyped bool
	// DecimalComma reports that a comma in a number is its decimal point.
	DecimalComma bool
}

// A Source is an open data file.
type Source struct {
	Traits

	opts    Options
	records iter.Seq2[Record, error]
	meter   meter
	notes   []string
	closers []io.Closer
}

// Open opens a file and works out its format from its content.
func Open(path string, opts Options) (*Source, error) {
	file, err := os.Open(path)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return nil, pathErr.Err // callers name the file, once, in every error
	}
	s, err := New(file, opts)
	if err != nil {
		file.Close()
		return nil, err
	}
	s.closers = append(s.closers, file)
	return s, nil
}

// New is like [Open] for a stream, which it does not close. Of JSON Lines it
// waits for no more than the first row.
func New(r io.Reader, opts Options) (*Source, error) {
	opts.MaxRowBytes = cmp.Or(opts.MaxRowBytes, DefaultMaxRowBytes)
	opts.MaxDepth = cmp.Or(opts.MaxDepth, jsonx.DefaultMaxDepth)
	s := &Source{opts: opts}
	whole, err := randomAccess(r)
	if err != nil {
		return nil, err
	}
	if whole != nil {
		s.meter.total.Store(whole.Size())
	}
	if err := s.detect(bufio.NewReader(s.meter.count(r)), whole); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// randomAccess returns the unread part of r if it is a regular file, or nil.
func randomAccess(r io.Reader) (*io.SectionReader, error) {
	file, ok := r.(*os.File)
	if !ok {
		return nil, nil
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("this is a directory; name a file in it, or join JSON Lines files with cat and pipe them in")
	case !info.Mode().IsRegular():
		return nil, nil
	}
	offset, err := file.Seek(0, io.SeekCurrent)
	return io.NewSectionReader(file, offset, info.Size()-offset), err
}

// All yields the records in order, once. After an [*assay.RowError] the rest
// follow; any other error is the last thing yielded.
func (s *Source) All() iter.Seq2[Record, error] { return s.records }

// Progress returns the share of the input read so far, or -1 if its size is
// unknown. It may be called from any goroutine.
func (s *Source) Progress() float64 { return s.meter.share() }

// Notes returns what was guessed or passed over in reading so far.
func (s *Source) Notes() []string { return slices.Clone(s.notes) }

func (s *Source) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

// Close releases the file and any temporary copy of it.
func (s *Source) Close() (err error) {
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	s.closers = nil
	return err
}
