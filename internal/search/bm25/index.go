package bm25

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/assay/assay/internal/search"
)

// FileName is what the index is called in its folder.
const FileName = "bm25"

// An Index is a [search.Searcher]. It holds ids, lengths and terms in memory,
// and reads and checks postings and passages as they are needed.
type Index struct {
	name    string
	file    io.ReaderAt
	ids     []string
	norms   []float64 // by passage: k1 (1 − b + b·len/avglen)
	terms   []term    // sorted
	offsets []int64   // of the passages' blocks, the terms' and the contents
	// tallies has one for each core, which bounds memory under any load.
	tallies chan *tally
}

type term struct {
	text     string
	passages int
}

// Open opens the index in a folder.
func Open(dir string) (*Index, error) { return OpenFile(filepath.Join(dir, FileName)) }

// OpenFile opens an index under any name.
func OpenFile(path string) (*Index, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var x *Index
	info, err := file.Stat()
	if err == nil {
		x, err = load(file.Name(), file, info.Size())
	}
	if err != nil {
		file.Close()
	}
	return x, err
}

func load(name string, file io.ReaderAt, size int64) (*Index, error) {
	x := &Index{name: name, file: file, tallies: make(chan *tally, runtime.GOMAXPROCS(0))}
	for range cap(x.tallies) {
		x.tallies <- new(tally)
	}
	head, tail := make([]byte, len(magic)), make([]byte, 8)
	if size < int64(len(head)+len(tail)) {
		return nil, x.damaged()
	}
	if err := errors.Join(x.read(head, 0), x.read(tail, size-8)); err != nil {
		return nil, err
	}
	start := int64(binary.LittleEndian.Uint64(tail))
	switch {
	case strings.HasPrefix(string(head), family) && string(head) != magic:
		return nil, fmt.Errorf("%s is from another version of assay; run `assay search index` again", name)
	case string(head) != magic, start < int64(len(magic)), start > size-8-crc32.Size:
		return nil, x.damaged()
	}
	contents, err := x.checked(start, size-8, nil)
	if err != nil {
		return nil, err
	}
	if !x.parse(contents, start) {
		return nil, x.damaged()
	}
	return x, nil
}

// parse reads the contents, and reports whether they describe the blocks up to end.
func (x *Index) parse(contents []byte, end int64) bool {
	d := decoder{data: contents, text: string(contents)}
	x.offsets = []int64{int64(len(magic))}
	nextBlock := func() {
		at := x.offsets[len(x.offsets)-1]
		x.offsets = append(x.offsets, at+int64(d.number(int(end-at)))+crc32.Size)
	}
	n, total := d.number(len(contents)/3), 0.0
	x.ids, x.norms = make([]string, n), make([]float64, n)
	for i := range n {
		x.ids[i], x.norms[i] = d.string(), float64(d.number(1<<31-1))
		total += x.norms[i]
		nextBlock()
	}
	for i, length := range x.norms {
		x.norms[i] = k1 * (1 - b + b*length*float64(n)/max(total, 1))
	}
	x.terms = make([]term, d.number(len(contents)/3))
	for i := range x.terms {
		x.terms[i] = term{d.string(), d.number(n)}
		nextBlock()
	}
	return d.at == len(contents) && x.offsets[len(x.offsets)-1] == end
}

// Len returns the number of passages.
func (x *Index) Len() int { return len(x.ids) }

// Passage returns the passage that was added i-th, counting from 0.
func (x *Index) Passage(i int) (search.Passage, error) {
	data, err := x.block(i, nil)
	if err != nil {
		return search.Passage{}, err
	}
	d := decoder{data: data, text: string(data)}
	title := d.string()
	if d.at > len(data) {
		return search.Passage{}, x.damaged()
	}
	return search.Passage{ID: x.ids[i], Title: title, Text: d.text[d.at:]}, nil
}

// Close releases the file, if there is one.
func (x *Index) Close() {
	if file, ok := x.file.(io.Closer); ok {
		file.Close()
	}
}

// block reads the i-th block, into buffer if that is large enough.
func (x *Index) block(i int, buffer []byte) ([]byte, error) {
	return x.checked(x.offsets[i], x.offsets[i+1], buffer)
}

func (x *Index) checked(start, end int64, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(end-start))[:end-start]
	if err := x.read(buffer, start); err != nil {
		return nil, err
	}
	data := buffer[:len(buffer)-crc32.Size]
	if crc32.ChecksumIEEE(data) != binary.LittleEndian.Uint32(buffer[len(data):]) {
		return nil, x.damaged()
	}
	return data, nil
}

func (x *Index) read(into []byte, at int64) error {
	_, err := x.file.ReadAt(into, at)
	if errors.Is(err, io.EOF) {
		return x.damaged()
	}
	return err
}

func (x *Index) damaged() error {
	return fmt.Errorf("%s is damaged or cut short; run `assay search index` again", x.name)
}

// A decoder reads numbers and strings. After a fault it stands past the end.
type decoder struct {
	data []byte
	text string // the same bytes, for strings to share
	at   int
}

func (d *decoder) number(limit int) int {
	v, next := uvarintAt(d.data, d.at)
	if d.at = next; limit < 0 || v > uint64(limit) {
		v, d.at = 0, len(d.data)+1
	}
	return int(v)
}

func (d *decoder) string() string {
	n := d.number(len(d.data))
	if d.at += n; d.at > len(d.data) {
		return ""
	}
	return d.text[d.at-n : d.at]
}

// uvarintAt returns a number and the place after it, or 0 and a place past the end.
func uvarintAt(data []byte, at int) (v uint64, next int) {
	v, n := binary.Uvarint(data[min(at, len(data)):])
	if n <= 0 {
		return 0, len(data) + 1
	}
	return v, at + n
}
