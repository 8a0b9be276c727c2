// Package parquet streams the rows of a Parquet file as jsonx values.
//
// Metadata is decoded by parquet-go, but pages are decoded here. That library
// sizes its buffers by the counts a page declares, so one damaged byte can ask
// for gigabytes, and running out of memory cannot be recovered from. These
// decoders hold one page of each column and produce a value at a time.
package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Magic starts and ends every Parquet file that is not encrypted.
const Magic = "PAR1"

// ErrRowTooLarge stands in for a row over the limit. The next can be read.
var ErrRowTooLarge = errors.New("row too large")

// A File is a Parquet file open for reading.
type File struct {
	r           io.ReaderAt
	size        int64
	maxRowBytes int
	meta        format.FileMetaData
	root        *node
}

// Open reads the footer of a file of the given size.
func Open(r io.ReaderAt, size int64, maxRowBytes, maxDepth int) (*File, error) {
	f := &File{r: r, size: size, maxRowBytes: maxRowBytes}
	footer, err := f.footer()
	if err != nil {
		return nil, err
	}
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(footer)).Decode(&f.meta); err != nil {
		return nil, damaged("its footer", err)
	}
	if f.root, err = parseSchema(f.meta.Schema, maxDepth); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) footer() ([]byte, error) {
	var tail [8]byte // the footer's length, then Magic
	end := f.size - int64(len(tail))
	if _, err := f.r.ReadAt(tail[:], max(end, 0)); err != nil && err != io.EOF {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[4:]) != Magic || length > end {
		return nil, errors.New("the Parquet file has no footer: it is cut short or still being written; copy it again")
	}
	footer := make([]byte, length)
	_, err := f.r.ReadAt(footer, end-length)
	return footer, err
}

func damaged(where string, err error) error {
	return fmt.Errorf("cannot read the Parquet file at %s: %w; copy or write it again", where, err)
}

// NumRows returns how many rows the file says it has.
func (f *File) NumRows() int64 { return f.meta.NumRows }

// Rows yields each row in turn. Any error but [ErrRowTooLarge] is the last.
func (f *File) Rows() iter.Seq2[map[string]any, error] {
	return func(yield func(map[string]any, error) bool) {
		pages := decompressor{limit: max(256<<20, f.maxRowBytes)}
		defer pages.close()
		var rows int64
		for i := range f.meta.RowGroups {
			group := &f.meta.RowGroups[i]
			err := f.start(group, &pages)
			for n := int64(0); n < group.NumRows && err == nil; n++ {
				a := assembler{budget: f.maxRowBytes}
				row := a.row(f.root)
				if err = a.err; err != nil {
					break
				}
				rows++
				if a.budget < 0 && !yield(nil, ErrRowTooLarge) || a.budget >= 0 && !yield(row, nil) {
					return
				}
			}
			if err == nil {
				err = f.finish()
			}
			if err != nil {
				yield(nil, damaged(fmt.Sprint("row ", rows+1), err))
				return
			}
		}
	}
}

// start puts every column on its first value in a row group.
func (f *File) start(group *format.RowGroup, pages *decompressor) error {
	if len(group.Columns) != len(f.root.columns) {
		return fmt.Errorf("a row group has %d columns and the schema %d", len(group.Columns), len(f.root.columns))
	}
	for i, c := range f.root.columns {
		meta := &group.Columns[i].MetaData
		offset := meta.DataPageOffset
		if meta.DictionaryPageOffset > 0 && meta.DictionaryPageOffset < offset {
			offset = meta.DictionaryPageOffset
		}
		if offset < 0 || offset > f.size {
			return fmt.Errorf("column %s lies outside the file", c.path)
		}
		if err := c.start(newChunk(io.NewSectionReader(f.r, offset, f.size-offset), meta.Codec, pages), meta.NumValues); err != nil {
			return err
		}
	}
	return nil
}

// finish checks that a row group's rows used up its values.
func (f *File) finish() error {
	for _, c := range f.root.columns {
		if !c.done {
			return fmt.Errorf("column %s has more rows than its row group", c.path)
		}
	}
	return nil
}
