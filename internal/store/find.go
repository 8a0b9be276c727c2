package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/skim"
)

// A Filter chooses among a run's groups.
type Filter string

// The filters.
const (
	AllGroups        Filter = "all"
	ConflictedGroups Filter = "conflicted" // rewards disagree about a rollout
	FailedGroups     Filter = "failed"     // a score is missing, or the row was rejected
	ExtremeGroups    Filter = "extreme"    // those with the largest advantages, largest first
)

// A Query asks for up to Limit groups, from line From of a run onwards.
type Query struct {
	Filter      Filter
	Step        *int64
	ID          string // of the group, or "" for any
	From, Limit int
}

// What no index answers is searched a stretch at a time, so that no call is slow.
const (
	stretch   = 20_000 // rows that the database looks at
	findRows  = 5_000  // and those that it hands over
	findBytes = 8 << 20
)

// Find returns groups without their inputs, and the line at which to go on,
// which is 0 once the whole run has been searched. It may stop short of the
// limit, even with nothing found.
func (s *Store) Find(ctx context.Context, run Run, q Query) (found []Entry, next int, err error) {
	from, end := max(q.From, 0), run.Results
	if q.Step != nil && run.tallied {
		first, last := 0, -1
		err := s.db.read(ctx, `SELECT first_seq, last_seq FROM tallies WHERE run = $1 AND step = $2 AND kind = $3`,
			[]any{run.ID, *q.Step, int(skim.Groups)}, firstRow(&first, &last))
		if err != nil {
			return nil, 0, s.explain(err)
		}
		from, end = max(from, first), min(end, last+1)
	}
	if from >= end {
		return nil, 0, nil
	}
	to, narrowed := end, q.Step != nil || q.ID != ""
	if narrowed {
		to = min(end, from+stretch)
	}

	query, args := `SELECT seq, line FROM results WHERE run = $1`, []any{run.ID}
	and := func(test string, arg any) {
		args = append(args, arg)
		query += fmt.Sprintf(" AND %s $%d", test, len(args))
	}
	// The index of peaks can rank only a whole run.
	ranked := q.Filter == ExtremeGroups && run.tallied && !narrowed
	order, most := "seq", findRows
	switch {
	case ranked:
		query += ` AND peak IS NOT NULL`
		order, most = "peak DESC, seq", q.Limit
	case q.Filter == AllGroups:
		most = q.Limit
	case run.tallied && q.Filter == ConflictedGroups:
		query, most = query+` AND conflicted = 1`, q.Limit
	case run.tallied && q.Filter == FailedGroups:
		query, most = query+` AND failed = 1`, q.Limit
	}
	if !ranked {
		and("seq >=", from)
		and("seq <", to)
	}
	if q.Step != nil {
		and("step =", *q.Step)
	}
	if q.ID != "" {
		and("group_id =", q.ID)
	}

	var result skim.Result
	peaks := map[int]float64{}
	err = s.db.read(ctx, fmt.Sprintf("%s ORDER BY %s LIMIT $%d", query, order, len(args)+1), append(args, most+1), func(r rows) error {
		found, next = nil, to
		for seen, size := 0, 0; r.Next(); seen++ {
			var e Entry
			if err := r.Scan(&e.Seq, &e.Line); err != nil {
				return err
			}
			if seen == most || size > findBytes || len(found) == q.Limit && q.Filter != ExtremeGroups {
				next = e.Seq
				break
			}
			size += len(e.Line)
			if result.Read(e.Line); q.Filter.admits(&result) {
				found, peaks[e.Seq] = append(found, e), result.Peak()
			}
		}
		return nil
	})
	if q.Filter == ExtremeGroups {
		slices.SortStableFunc(found, func(a, b Entry) int { return cmp.Compare(peaks[b.Seq], peaks[a.Seq]) })
		found = found[:min(len(found), q.Limit)]
	}
	if ranked || next == end {
		next = 0
	}
	return found, next, s.explain(err)
}

func (f Filter) admits(r *skim.Result) bool {
	switch f {
	case ConflictedGroups:
		return r.Conflicted()
	case FailedGroups:
		return r.Failed()
	case ExtremeGroups:
		return r.Peak() > 0
	}
	return true
}
