package records

import (
	"io"
	"sync/atomic"
)

// A meter measures progress in bytes or in rows. A total of 0 is unknown.
type meter struct{ done, total atomic.Int64 }

func (m *meter) share() float64 {
	total := m.total.Load()
	if total <= 0 {
		return -1
	}
	return min(1, float64(m.done.Load())/float64(total))
}

// count returns a reader that adds the bytes it reads from r to the meter.
func (m *meter) count(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		m.done.Add(int64(n))
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
