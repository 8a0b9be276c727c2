package store

import (
	"math"

	"github.com/assay/assay/internal/skim"
)

const (
	upsertResult = `
		INSERT INTO results (run, seq, group_id, step, line, conflicted, failed, peak) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (run, seq) DO UPDATE SET group_id = excluded.group_id, step = excluded.step, line = excluded.line,
			conflicted = excluded.conflicted, failed = excluded.failed, peak = excluded.peak`
	insertInput = `INSERT INTO inputs (run, seq, input) VALUES ($1, $2, $3) ON CONFLICT (run, seq) DO NOTHING`
	addTally    = `
		INSERT INTO tallies (run, step, kind, reward, cause, n, total, squares, first_seq, last_seq)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (run, step, kind, reward, cause) DO UPDATE SET
			n = tallies.n + excluded.n, total = tallies.total + excluded.total, squares = tallies.squares + excluded.squares,
			first_seq = CASE WHEN excluded.first_seq < tallies.first_seq THEN excluded.first_seq ELSE tallies.first_seq END,
			last_seq = CASE WHEN excluded.last_seq > tallies.last_seq THEN excluded.last_seq ELSE tallies.last_seq END`
)

// An indexer prepares one transaction's lines for a run, with the flags and
// tallies that let the viewer do without reading them all.
type indexer struct {
	run     int64
	results [][]any
	tallies skim.Tallies
	last    skim.Result
}

func newIndexer(run int64) *indexer { return &indexer{run: run, tallies: skim.Tallies{}} }

func (x *indexer) add(seq int, line []byte) {
	if line == nil {
		line = []byte{} // nil would be NULL
	}
	x.last.Read(line)
	x.tallies.Add(&x.last, seq)
	id, step := identify(line)
	x.results = append(x.results, []any{x.run, seq, id, step, line, flag(x.last.Conflicted()), flag(x.last.Failed()), coarse(x.last.Peak())})
}

// retract takes a line that is to be replaced out of the tallies.
func (x *indexer) retract(seq int, line []byte) {
	x.last.Read(line)
	x.tallies.Remove(&x.last, seq)
}

// write stores the lines and adds to the tallies. The caller holds the run's lock.
func (x *indexer) write(t tx) error {
	tallies := statement{query: addTally}
	for k, v := range x.tallies {
		tallies.args = append(tallies.args, []any{x.run, k.Step, int(k.Kind), k.Reward, k.Cause, v.N, v.Total, v.Squares, v.First, v.Last})
	}
	return t.execEach(statement{upsertResult, x.results}, tallies)
}

// flag is 1 or NULL, so that an index can hold only the rows that have it.
func flag(set bool) any {
	if set {
		return 1
	}
	return nil
}

// coarse rounds a peak by up to 3%, so that its index grows at a few places and not all over. 0 is NULL.
func coarse(peak float64) any {
	if peak == 0 {
		return nil
	}
	fraction, exponent := math.Frexp(peak)
	return math.Ldexp(math.Floor(fraction*64)/64, exponent)
}
