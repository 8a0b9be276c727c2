package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Report is what `assay eval` or `assay audit` found.
type Report struct {
	ID         int64
	Kind, Name string
	Created    time.Time
	Body       []byte // the command's JSON; nil in a list
}

// ErrNoReport is wrapped by the error for a report that the store does not hold.
var ErrNoReport = errors.New("no such report")

// SaveReport keeps a command's JSON output for the viewer. The kind is "eval" or "audit".
func (s *Store) SaveReport(ctx context.Context, kind, name string, body []byte) error {
	now := time.Now().UnixMilli()
	return s.explain(s.db.write(ctx, func(t tx) error {
		_, err := t.exec(`INSERT INTO reports (kind, name, created, body) VALUES ($1, $2, $3, $4)`, kind, name, now, append([]byte{}, body...))
		return err
	}))
}

// Reports lists the reports without their bodies, newest first.
func (s *Store) Reports(ctx context.Context) ([]Report, error) {
	return s.selectReports(ctx, `NULL FROM reports ORDER BY id DESC`)
}

// Report returns one report.
func (s *Store) Report(ctx context.Context, id int64) (Report, error) {
	found, err := s.selectReports(ctx, `body FROM reports WHERE id = $1`, id)
	if err != nil {
		return Report{}, err
	}
	if len(found) == 0 {
		return Report{}, s.explain(fmt.Errorf("%w: %d", ErrNoReport, id))
	}
	return found[0], nil
}

func (s *Store) selectReports(ctx context.Context, rest string, args ...any) (reports []Report, err error) {
	err = s.db.read(ctx, `SELECT id, kind, name, created, `+rest, args, func(found rows) error {
		for reports = nil; found.Next(); {
			var r Report
			var created int64
			if err := found.Scan(&r.ID, &r.Kind, &r.Name, &created, &r.Body); err != nil {
				return err
			}
			r.Created = time.UnixMilli(created)
			reports = append(reports, r)
		}
		return nil
	})
	return reports, s.explain(err)
}

// DeleteReports removes the reports saved at or before a time, and counts them.
func (s *Store) DeleteReports(ctx context.Context, until time.Time) (n int, err error) {
	err = s.db.write(ctx, func(t tx) (err error) {
		n, err = t.exec(`DELETE FROM reports WHERE created <= $1`, until.UnixMilli())
		return err
	})
	return n, s.explain(err)
}
