package store

import (
	"database/sql"
	"errors"
	"sync"
)

// compiled holds a pool's statement for each query, since compiling one costs
// more than running it.
type compiled struct {
	db    *sql.DB
	stmts sync.Map
}

func (c *compiled) get(query string) (*sql.Stmt, error) {
	stmt, ok := c.stmts.Load(query)
	if !ok {
		prepared, err := c.db.Prepare(query)
		if err != nil {
			return nil, err
		}
		if stmt, ok = c.stmts.LoadOrStore(query, prepared); ok {
			prepared.Close()
		}
	}
	return stmt.(*sql.Stmt), nil
}

type sqliteTx struct {
	tx    *sql.Tx
	known *compiled
	fresh []string // queries for known, which cannot compile while tx has its connection
}

// stmt returns a statement that lasts as long as the transaction.
func (t *sqliteTx) stmt(query string) (*sql.Stmt, error) {
	if stmt, ok := t.known.stmts.Load(query); ok {
		return t.tx.Stmt(stmt.(*sql.Stmt)), nil
	}
	t.fresh = append(t.fresh, query)
	return t.tx.Prepare(query)
}

func (t *sqliteTx) exec(query string, args ...any) (int, error) {
	result, err := t.tx.Exec(query, args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}

func (t *sqliteTx) queryRow(query string, args ...any) row {
	stmt, err := t.stmt(query)
	if err != nil {
		return failedRow{err}
	}
	return stmt.QueryRow(args...)
}

type failedRow struct{ err error }

func (r failedRow) Scan(...any) error { return r.err }

func (t *sqliteTx) execEach(statements ...statement) error {
	for _, s := range statements {
		err := t.each(s, func(stmt *sql.Stmt, args []any) error {
			_, err := stmt.Exec(args...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *sqliteTx) queryEach(s statement, scan func(row) error) error {
	return t.each(s, func(stmt *sql.Stmt, args []any) error {
		if err := scan(stmt.QueryRow(args...)); !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		return nil
	})
}

func (t *sqliteTx) each(s statement, run func(*sql.Stmt, []any) error) error {
	if len(s.args) == 0 {
		return nil
	}
	stmt, err := t.stmt(s.query)
	if err != nil {
		return err
	}
	for _, args := range s.args {
		if err := run(stmt, args); err != nil {
			return err
		}
	}
	return nil
}
