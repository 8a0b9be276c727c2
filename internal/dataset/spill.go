package dataset

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/spool"
)

// A spill keeps rows out of memory, at 12 bytes each, until their groups are
// complete. A row is stored as its line, then either its encoded record or,
// if it was rejected, a zero byte before each of the cause and the detail.
type spill struct {
	data    spool.Spool
	ends    chunked[int64]  // by row: where it ends in data
	groupOf chunked[uint32] // by row

	buf      []byte
	bufStart int64 // once reading has begun, where buf is from in data
	lastEnd  int64 // of the row read last
}

func (s *spill) size() int { return s.ends.len }

func (s *spill) close() { s.data.Close() }

func (s *spill) add(group uint32, r row) error {
	if e := r.rejected; e != nil {
		s.buf = fmt.Appendf(binary.AppendUvarint(s.buf[:0], uint64(e.Line)), "\x00%s\x00%s", e.Cause, e.Detail)
	} else {
		s.buf = r.record.Encode(binary.AppendUvarint(s.buf[:0], uint64(r.record.Line)))
	}
	_, err := s.data.Write(s.buf)
	s.buf = s.buf[:0]
	s.ends.append(s.data.Size())
	s.groupOf.append(group)
	return err
}

// groups yields the rows of each of the n groups, both in order. It can be
// used once, after the last add.
func (s *spill) groups(n int) iter.Seq[[]uint32] {
	// A counting sort. next[g] is where group g's next row goes, and so in the
	// end where the group stops.
	next, order := make([]uint32, n+1), make([]uint32, s.size())
	for i := range order {
		next[s.groupOf.at(i)+1]++
	}
	for g := range n {
		next[g+1] += next[g]
	}
	for i := range order {
		g := s.groupOf.at(i)
		order[next[g]] = uint32(i)
		next[g]++
	}
	s.groupOf = chunked[uint32]{}
	return func(yield func([]uint32) bool) {
		var start uint32
		for _, end := range next[:n] {
			if !yield(order[start:end]) {
				return
			}
			start = end
		}
	}
}

// read returns a row as its source yielded it.
func (s *spill) read(row uint32) (records.Record, error) {
	var start int64
	if row > 0 {
		start = s.ends.at(int(row) - 1)
	}
	b, err := s.bytes(start, s.ends.at(int(row)))
	if err != nil {
		return records.Record{}, fmt.Errorf("reading back rows from a temporary file: %w", err)
	}
	line, n := binary.Uvarint(b)
	if rest := string(b[n:]); rest[0] != 0 {
		return records.Decode(int(line), rest)
	}
	cause, detail, _ := strings.Cut(string(b[n+1:]), "\x00")
	return records.Record{}, &assay.RowError{Line: int(line), Cause: cause, Detail: detail}
}

// readAhead is read past a row that follows the one before, as in most files.
const readAhead = 16 << 10

func (s *spill) bytes(start, end int64) ([]byte, error) {
	if start < s.bufStart || end > s.bufStart+int64(len(s.buf)) {
		n := int(end - start)
		if start == s.lastEnd {
			n += int(min(readAhead, s.data.Size()-end))
		}
		s.buf, s.bufStart = slices.Grow(s.buf[:0], n)[:n], start
		if _, err := s.data.ReadAt(s.buf, start); err != nil {
			return nil, err
		}
	}
	s.lastEnd = end
	return s.buf[start-s.bufStart : end-s.bufStart], nil
}
