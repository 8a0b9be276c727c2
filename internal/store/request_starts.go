package store

import "context"

// RequestStarts returns, in order, the row at which each request of a served run begins.
func (s *Store) RequestStarts(ctx context.Context, run Run) (starts []int, err error) {
	err = s.db.read(ctx, `SELECT seq FROM requests WHERE run = $1 AND seq < $2 ORDER BY seq`, []any{run.ID, run.Results}, func(r rows) error {
		for starts = nil; r.Next(); {
			var seq int
			if err := r.Scan(&seq); err != nil {
				return err
			}
			starts = append(starts, seq)
		}
		return nil
	})
	return starts, s.explain(err)
}
