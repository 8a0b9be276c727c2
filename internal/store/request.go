package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Request is one served request, for the record.
type Request struct {
	Run  RunInfo // requests with the same Name and Recipe join one run, created on first use (also after a prune), shared by replicas
	Key  []byte  // identifies a retry, which replaces the rows and counts of the earlier attempt; nil always appends
	Rows []Row

	Rollouts, Missing int
}

// A Row is one group of a run.
type Row struct {
	Input []byte // the group as JSON, or nil
	Line  []byte // its result, with its newline
}

// Record adds a request to its run, which is [Served], and returns once it is
// committed. Requests that arrive during a commit share the next one.
//
// Equal keys must mean equal inputs. A retry with more missing than the
// recorded attempt is dropped. If ctx ends, Record may return while the write
// goes on, so r must not be changed afterwards.
func (s *Store) Record(ctx context.Context, r *Request) error {
	return s.explain(s.health.noting(s.requests.add(ctx, r)))
}

// Recall returns the lines of a recorded request with nothing missing, or else nil.
func (s *Store) Recall(ctx context.Context, key []byte) (lines [][]byte, err error) {
	if len(key) == 0 {
		return nil, nil
	}
	err = s.db.read(ctx, `
		SELECT line FROM requests q
		JOIN runs ON runs.id = q.run
		JOIN results r ON r.run = q.run AND r.seq >= q.seq AND r.seq < q.seq + q.n_results
		WHERE q.key = $1 AND q.n_missing = 0 ORDER BY r.seq`, []any{digest(key)}, func(r rows) error {
		for lines = nil; r.Next(); {
			var line []byte
			if err := r.Scan(&line); err != nil {
				return err
			}
			lines = append(lines, line)
		}
		return nil
	})
	if err != nil {
		return nil, s.explain(err)
	}
	return lines, nil
}

// digest returns a key that is short enough for any index.
func digest(b []byte) []byte {
	sum := sha256.Sum256(b)
	return sum[:]
}

// A servedRun is a run's row as a transaction changes it.
type servedRun struct {
	id                int64
	results           int
	rollouts, missing int
	index             *indexer
}

// An attempt is what the store holds of a request.
type attempt struct {
	run               int64
	seq, results      int // its lines are seq to seq+results-1
	rollouts, missing int
}

// commitRequests writes a batch. It locks runs and then keys, each in sorted
// order, so that replicas cannot deadlock.
func (s *Store) commitRequests(ctx context.Context, requests []*Request) error {
	keys := make([][]byte, len(requests))
	for i, r := range requests {
		if keys[i] = digest(r.Key); len(r.Key) == 0 {
			// So it, too, is safe to write twice. In order of time, such keys share a page of the index.
			keys[i] = fmt.Appendf(nil, "%x%s", time.Now().UnixMilli(), rand.Text())
		}
	}
	return s.db.write(ctx, func(t tx) error {
		now := time.Now().UnixMilli()
		runs, runOf, err := lockRuns(t, requests, now)
		if err != nil {
			return err
		}
		attempts, err := earlierAttempts(t, keys)
		if err != nil {
			return err
		}
		var inputs, uses, latest, totals [][]any
		var images album
		changed := map[string][]Row{}
		for i, r := range requests {
			run, key := runOf[i], string(keys[i])
			this := attempt{run.id, run.results, len(r.Rows), r.Rollouts, r.Missing}
			earlier, retry := attempts[key]
			// An attempt in another run was pruned, or scored by another recipe.
			if retry = retry && earlier.run == run.id && earlier.results == this.results; !retry {
				earlier = attempt{}
				run.results += this.results
			} else if this.seq = earlier.seq; this.missing > earlier.missing {
				continue
			}
			if retry {
				if err := run.retract(t, earlier, changed[key]); err != nil {
					return err
				}
			}
			run.rollouts += this.rollouts - earlier.rollouts
			run.missing += this.missing - earlier.missing
			for j, row := range r.Rows {
				run.index.add(this.seq+j, row.Line)
				if row.Input != nil {
					input, hashes := images.take(row.Input)
					inputs, uses = append(inputs, []any{run.id, this.seq + j, input}), appendUses(uses, run.id, this.seq+j, hashes)
				}
			}
			if this.results > 0 {
				attempts[key], changed[key] = this, r.Rows
			}
		}
		for _, key := range slices.Sorted(maps.Keys(changed)) {
			a := attempts[key]
			latest = append(latest, []any{[]byte(key), a.run, a.seq, a.results, a.rollouts, a.missing})
		}
		for _, run := range runs {
			totals = append(totals, []any{run.id, run.results, run.rollouts, run.missing})
			if err := run.index.write(t); err != nil {
				return err
			}
		}
		return t.execEach(
			statement{insertInput, inputs},
			images.insert(),
			statement{insertImageUse, uses},
			statement{`
				INSERT INTO requests (key, run, seq, n_results, n_rollouts, n_missing) VALUES ($1, $2, $3, $4, $5, $6)
				ON CONFLICT (key) DO UPDATE SET run = excluded.run, seq = excluded.seq,
					n_results = excluded.n_results, n_rollouts = excluded.n_rollouts, n_missing = excluded.n_missing`, latest},
			statement{`UPDATE runs SET n_results = $2, n_groups = $2, n_rollouts = $3, n_missing = $4 WHERE id = $1`, totals},
		)
	})
}

// retract takes an earlier attempt out of the tallies. Its rows are given if it
// is in the same batch, and so not yet stored.
func (run *servedRun) retract(t tx, earlier attempt, unstored []Row) error {
	for i, row := range unstored {
		run.index.retract(earlier.seq+i, row.Line)
	}
	stored := statement{query: `SELECT seq, line FROM results WHERE run = $1 AND seq = $2`}
	for i := len(unstored); i < earlier.results; i++ {
		stored.args = append(stored.args, []any{run.id, earlier.seq + i})
	}
	return t.queryEach(stored, func(r row) error {
		var seq int
		var line []byte
		err := r.Scan(&seq, &line)
		if err == nil {
			run.index.retract(seq, line)
		}
		return err
	})
}

// lockRuns locks the runs that requests belong to. It returns them, and each request's.
func lockRuns(t tx, requests []*Request, now int64) (runs, runOf []*servedRun, err error) {
	type identity struct{ name, recipe string }
	members := map[identity][]int{}
	for i, r := range requests {
		id := identity{r.Run.Name, string(r.Run.Recipe)}
		members[id] = append(members[id], i)
	}
	byKey := map[string][]int{}
	for id, indices := range members {
		key := digest(fmt.Appendf(nil, "%d:%s%s", len(id.name), id.name, id.recipe))
		byKey[string(key)] = indices
	}
	runOf = make([]*servedRun, len(requests))
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		run, err := lockRun(t, []byte(key), requests[byKey[key][0]].Run, now)
		if err != nil {
			return nil, nil, err
		}
		runs = append(runs, run)
		for _, i := range byKey[key] {
			runOf[i] = run
		}
	}
	return runs, runOf, nil
}

// lockRun notes the time in a served run, which it creates if need be.
func lockRun(t tx, key []byte, info RunInfo, now int64) (*servedRun, error) {
	const returning = ` RETURNING id, n_results, n_rollouts, n_missing`
	var run servedRun
	fields := []any{&run.id, &run.results, &run.rollouts, &run.missing}
	// The insert alone would do, but would use up an id each time.
	err := t.queryRow(`
		UPDATE runs SET finished = CASE WHEN finished < $2 THEN $2 ELSE finished END WHERE served_key = $1`+returning, key, now).Scan(fields...)
	if errors.Is(err, sql.ErrNoRows) {
		err = t.queryRow(`
			INSERT INTO runs (served_key, name, input, recipe_name, recipe, version, started, finished, status, tallied)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $7, $8, 1)
			ON CONFLICT (served_key) DO UPDATE SET finished = runs.finished`+returning,
			key, info.Name, info.Input, info.RecipeName, string(info.Recipe), info.Version, now, Served).Scan(fields...)
	}
	run.index = newIndexer(run.id)
	return &run, err
}

// earlierAttempts returns what is recorded under keys.
func earlierAttempts(t tx, keys [][]byte) (map[string]attempt, error) {
	var args [][]any
	for _, key := range keys {
		args = append(args, []any{key})
	}
	attempts := map[string]attempt{}
	return attempts, t.queryEach(
		statement{`SELECT key, run, seq, n_results, n_rollouts, n_missing FROM requests WHERE key = $1`, args},
		func(r row) error {
			var key []byte
			var a attempt
			err := r.Scan(&key, &a.run, &a.seq, &a.results, &a.rollouts, &a.missing)
			if err == nil {
				attempts[string(key)] = a
			}
			return err
		})
}
