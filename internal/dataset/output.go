package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/assay/assay"
)

// An output hands groups and errors to the caller for as long as it wants them.
type output struct {
	yield   func(*assay.Group, error) bool
	stopped bool
	groups  int
}

// send names a group that has no id by its place among the groups.
func (o *output) send(g *assay.Group, err error) {
	if o.stopped {
		return
	}
	if g != nil {
		if o.groups++; g.ID == "" {
			g.ID = strconv.Itoa(o.groups)
		}
	}
	o.stopped = !o.yield(g, err)
}

// notes are remarks for the user, each made once.
type notes []string

// maxNotes bounds the notes of a file whose every row has other columns.
const maxNotes = 32

func (n *notes) addf(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); len(*n) < maxNotes && !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

// How the rows become groups, which decides what the share read is worth.
const (
	undecided = iota
	streamed
	spilled // reading is the first half of the work, and replaying the second
)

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
