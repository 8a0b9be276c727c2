package store

import (
	"context"
	"database/sql"
	"errors"
)

type tx struct{ *sql.Tx }

// A statement is a query to run once for each list of arguments.
type statement struct {
	query string
	args  [][]any
}

type scanner interface{ Scan(...any) error }

func (t *tx) queryRow(query string, args ...any) scanner { return t.QueryRow(query, args...) }

func (t *tx) execEach(statements ...statement) error {
	for _, s := range statements {
		stmt, err := t.Prepare(s.query)
		if err != nil {
			return err
		}
		for _, args := range s.args {
			if _, err := stmt.Exec(args...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tx) queryEach(s statement, scan func(scanner) error) error {
	stmt, err := t.Prepare(s.query)
	if err != nil {
		return err
	}
	for _, args := range s.args {
		if err := scan(stmt.QueryRow(args...)); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
	}
	return nil
}

func (s *Store) read(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := s.reader.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return errors.Join(scan(rows), rows.Err())
}
