package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"
)

// A commit costs as much as dozens of rows, so results gather until they make
// chunkSize bytes or have waited for flushDelay.
const (
	chunkSize  = 512 << 10
	flushDelay = 250 * time.Millisecond
)

var errFinished = errors.New("the run is already finished")

// A Recorder stores one run. It is safe for concurrent use.
//
// If the run is pruned meanwhile, the rest of it is dropped without an error:
// tidying the store must not stop a job.
type Recorder struct {
	store *Store
	id    int64

	mu      sync.Mutex
	pending []byte      // written, but not yet stored
	whole   int         // how much of pending is whole lines
	stored  int         // lines so far
	inputs  []byte      // groups not yet stored, end to end
	ends    []int       // where each ends in inputs
	read    int         // groups before those
	images  album       // taken out of inputs
	uses    [][]any     // of those images
	timer   *time.Timer // set while a flush is due
	err     error       // why Write can take no more
}

// BeginRun adds a run, which is [Unfinished] until [Recorder.Finish].
func (s *Store) BeginRun(ctx context.Context, info RunInfo) (*Recorder, error) {
	r := &Recorder{store: s}
	err := s.db.write(ctx, func(t tx) error {
		return t.queryRow(`
			INSERT INTO runs (name, input, recipe_name, recipe, version, started, status, tallied)
			VALUES ($1, $2, $3, $4, $5, $6, $7, 1) RETURNING id`,
			info.Name, info.Input, info.RecipeName, string(info.Recipe), info.Version, time.Now().UnixMilli(), Unfinished,
		).Scan(&r.id)
	})
	if err != nil {
		return nil, s.explain(err)
	}
	return r, nil
}

// ID returns the run's number, which no other run of the store ever has.
func (r *Recorder) ID() int64 { return r.id }

// Write takes the run's results as JSON Lines, split anywhere. Each line is
// stored within a moment of its newline, so a failure may be reported only by a
// later Write or by Finish.
func (r *Recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := 0
	for n < len(p) && r.err == nil {
		part := p[n:min(len(p), n+chunkSize)]
		if i := bytes.LastIndexByte(part, '\n'); i >= 0 {
			r.whole = len(r.pending) + i + 1
		}
		r.pending = append(r.pending, part...)
		n += len(part)
		if r.whole >= chunkSize {
			r.flush()
		}
	}
	if r.whole > 0 && r.timer == nil && r.err == nil {
		r.timer = time.AfterFunc(flushDelay, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.flush()
		})
	}
	return n, r.err
}

// Input takes the group behind the next result, as JSON, or nil for a row that
// has none. Groups may come any distance ahead of their results.
func (r *Recorder) Input(group []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return r.err
	}
	group, hashes := r.images.take(group)
	r.inputs, r.uses = append(r.inputs, group...), appendUses(r.uses, r.id, r.read+len(r.ends), hashes)
	if r.ends = append(r.ends, len(r.inputs)); len(r.inputs)+r.images.size >= chunkSize/2 {
		r.flush()
	}
	return r.err
}

// flush stores the groups and whole lines that are pending. The caller holds r.mu.
func (r *Recorder) flush() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
	if r.whole == 0 && len(r.ends) == 0 || r.err != nil {
		return
	}
	index, seq := newIndexer(r.id), r.stored
	for line := range bytes.Lines(r.pending[:r.whole]) {
		index.add(seq, line)
		seq++
	}
	inputs, start := statement{query: insertInput}, 0
	for i, end := range r.ends {
		if end > start {
			inputs.args = append(inputs.args, []any{r.id, r.read + i, r.inputs[start:end]})
		}
		start = end
	}
	r.err = r.store.explain(r.store.db.write(context.Background(), func(t tx) error {
		err := t.queryRow(`UPDATE runs SET n_results = $1 WHERE id = $2 AND n_results = $3 RETURNING id`, seq, r.id, r.stored).Scan(new(int64))
		if err != nil {
			return err
		}
		if err := t.execEach(inputs, r.images.insert(), statement{insertImageUse, r.uses}); err != nil {
			return err
		}
		return index.write(t)
	}))
	if errors.Is(r.err, sql.ErrNoRows) {
		r.err = nil // the run was pruned, or this repeats a commit whose answer was lost
	}
	r.pending = append(r.pending[:0], r.pending[r.whole:]...)
	r.whole, r.stored, r.images, r.uses = 0, seq, album{}, nil
	r.inputs, r.ends, r.read = r.inputs[:0], r.ends[:0], r.read+len(r.ends)
}

// Finish stores what is pending, even a line with no newline, and then the
// outcome. If any result could not be stored, it returns why and the run is
// [Failed]. Afterwards Write and Finish fail.
func (r *Recorder) Finish(o Outcome) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if errors.Is(r.err, errFinished) {
		return r.err
	}
	r.whole = len(r.pending)
	r.flush()
	lost := r.err
	r.pending, r.inputs, r.err = nil, nil, errFinished
	if lost != nil && o.Status != Failed {
		o.Status, o.Error = Failed, lost.Error()
	}
	err := r.store.db.write(context.Background(), func(t tx) error {
		_, err := t.exec(`
			UPDATE runs SET finished = $1, status = $2, n_groups = $3, n_rollouts = $4, n_missing = $5,
				n_calls = $6, cost = $7, summary = $8, report = $9, error = $10
			WHERE id = $11`,
			time.Now().UnixMilli(), o.Status, o.Groups, o.Rollouts, o.Missing,
			o.Calls, o.Cost, string(o.Summary), o.Report, o.Error, r.id)
		return err
	})
	if lost != nil {
		return lost
	}
	return r.store.explain(err)
}
