package bm25

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/assay/assay/internal/search"
)

// An index is one file:
//
//	magic, with the version
//	a block for each passage: its title, then its text to the end
//	a block for each term, in byte order: its postings
//	a block of contents: the number of passages, and of each its id, length and block size;
//	    the number of terms, and of each its text, number of passages and block size
//	where the contents start, in 8 bytes
//
// A block ends in its CRC-32. Numbers are uvarints, and a string follows its length.
const (
	family = "assay bm25 "
	magic  = family + "1\n"

	countBits = 3
	countMask = 1<<countBits - 1
)

// appendPosting appends the gap from the last passage with a term, and how
// often this one has it. A small count shares a number with the gap.
func appendPosting(list []byte, gap, count int) []byte {
	if count <= countMask {
		return appendNumber(list, gap<<countBits|count)
	}
	return appendNumber(appendNumber(list, gap<<countBits), count)
}

func appendNumber(to []byte, n int) []byte { return binary.AppendUvarint(to, uint64(n)) }

func appendString(to []byte, s string) []byte { return append(appendNumber(to, len(s)), s...) }

// A Writer makes an index. Passages go straight out; postings stay in memory,
// at about two bytes each, until Close.
type Writer struct {
	out      *bufio.Writer // keeps its first error
	size     int
	passages int
	entries  []byte // the passages' part of the contents
	lists    map[string]*postings

	seen   []*postings // in the passage at hand
	buffer []byte
}

type postings struct {
	list           []byte
	passages, last int
	count          int // in the passage at hand
}

// NewWriter starts an index on w.
func NewWriter(w io.Writer) *Writer {
	out := bufio.NewWriterSize(w, 256<<10)
	out.WriteString(magic) //nolint:errcheck // see Writer.out
	return &Writer{out: out, size: len(magic), lists: map[string]*postings{}}
}

// Add indexes a passage, whose id must be new.
func (w *Writer) Add(p search.Passage) error {
	length := 0
	for text := range search.Terms(p.Title + " " + p.Text) {
		l := w.lists[string(text)]
		if l == nil {
			l = new(postings)
			w.lists[string(text)] = l
		}
		if l.count++; l.count == 1 {
			w.seen = append(w.seen, l)
		}
		length++
	}
	for _, l := range w.seen {
		*l = postings{list: appendPosting(l.list, w.passages-l.last, l.count), passages: l.passages + 1, last: w.passages}
	}
	w.seen, w.buffer = w.seen[:0], append(appendString(w.buffer[:0], p.Title), p.Text...)
	w.entries = appendNumber(appendNumber(appendString(w.entries, p.ID), length), len(w.buffer))
	w.passages++
	return w.block(w.buffer)
}

func (w *Writer) block(data []byte) error {
	w.size += len(data) + crc32.Size
	_, err := w.out.Write(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
	return err
}

// Close finishes the index. It does not close what it writes to.
func (w *Writer) Close() error {
	contents := appendNumber(append(appendNumber(nil, w.passages), w.entries...), len(w.lists))
	for _, text := range slices.Sorted(maps.Keys(w.lists)) {
		l := w.lists[text]
		contents = appendNumber(appendNumber(appendString(contents, text), l.passages), len(l.list))
		if err := w.block(l.list); err != nil {
			return err
		}
	}
	start := binary.LittleEndian.AppendUint64(nil, uint64(w.size))
	if err := w.block(contents); err != nil {
		return err
	}
	w.out.Write(start) //nolint:errcheck // see Writer.out
	return w.out.Flush()
}

// Of indexes passages in memory.
func Of(passages []search.Passage) *Index {
	var file bytes.Buffer
	w := NewWriter(&file)
	for _, p := range passages {
		_ = w.Add(p) // a buffer takes every write
	}
	_ = w.Close()
	x, err := load("the index in memory", bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		panic(err) // the writer and the reader disagree
	}
	return x
}
