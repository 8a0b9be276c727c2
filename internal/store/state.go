package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// State returns a run's state with the greatest step up to this one, or nil.
// The run is a name, since training outlives any one recorded run.
func (s *Store) State(ctx context.Context, run string, step int64) (state []byte, err error) {
	err = s.db.read(ctx, `
		SELECT state FROM states WHERE run = $1 AND step BETWEEN 0 AND $2
		ORDER BY step DESC LIMIT 1`, []any{run, step}, firstRow(&state))
	return state, s.explain(err)
}

// AdvanceState does nothing if a run has a state at this step or a later one.
// Otherwise it stores what next makes of the latest state, which may be nil.
// Of replicas that race, one stores the step's state and the rest find it there.
// Steps are 0 or more.
func (s *Store) AdvanceState(ctx context.Context, run string, step int64, next func(latest []byte) ([]byte, error)) error {
	return s.explain(s.db.write(ctx, func(t tx) error {
		// The row for step -1 is the run's lock.
		_, err := t.exec(`
			INSERT INTO states (run, step, state) VALUES ($1, -1, $2)
			ON CONFLICT (run, step) DO UPDATE SET state = excluded.state`, run, []byte{0})
		if err != nil {
			return err
		}
		reached, latest := int64(-1), []byte(nil)
		err = t.queryRow(`SELECT step, state FROM states WHERE run = $1 AND step >= 0 ORDER BY step DESC LIMIT 1`, run).Scan(&reached, &latest)
		if err != nil && !errors.Is(err, sql.ErrNoRows) || reached >= step {
			return err
		}
		state, err := next(latest)
		if err == nil {
			_, err = t.exec(`INSERT INTO states (run, step, state, created) VALUES ($1, $2, $3, $4)`, run, step, state, time.Now().UnixMilli())
		}
		return err
	}))
}

// DeleteStates removes all the states of each run whose latest was stored at or
// before a time, and counts those runs. One that is still training loses none.
func (s *Store) DeleteStates(ctx context.Context, until time.Time) (n int, err error) {
	const idle = `SELECT run FROM states GROUP BY run HAVING max(created) <= $1`
	err = s.db.write(ctx, func(t tx) error {
		if err := t.queryRow(`SELECT count(*) FROM (`+idle+`) AS idle`, until.UnixMilli()).Scan(&n); err != nil {
			return err
		}
		_, err := t.exec(`DELETE FROM states WHERE run IN (`+idle+`)`, until.UnixMilli())
		return err
	})
	return n, s.explain(err)
}
