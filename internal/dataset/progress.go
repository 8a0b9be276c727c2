package dataset

import "sync/atomic"

// How the rows become groups, which decides what the share read is worth.
const (
	undecided = iota
	streamed
	spilled // reading is the first half of the work, and replaying the second
)

// progress is written by the goroutine that reads, and read by any.
type progress struct {
	layout         atomic.Int32
	replayed, rows atomic.Int64
}

func (p *progress) share(read float64) float64 {
	switch layout, rows := p.layout.Load(), p.rows.Load(); {
	case rows > 0:
		return 0.5 + 0.5*float64(p.replayed.Load())/float64(rows)
	case read < 0 || layout == streamed:
		return read
	case layout == spilled:
		return read / 2
	}
	return 0
}
