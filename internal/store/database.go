package store

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/slots"
)

// patience is how long an operation waits for a store that is locked or away.
const patience = time.Minute

// A database is all that differs between SQLite and PostgreSQL. Queries are
// written once, in the SQL that both accept.
type database interface {
	// read runs a query, and write runs change in a transaction. Both call
	// their function again after a passing failure. That includes a commit
	// whose outcome is unknown, so a change should be safe to apply twice.
	read(ctx context.Context, query string, args []any, scan func(rows) error) error
	write(ctx context.Context, change func(tx) error) error
	// writeEach is write for one statement.
	writeEach(ctx context.Context, s statement) error
	// skipLocked ends a SELECT whose rows are to be deleted, so that it takes
	// only those that no other transaction holds.
	skipLocked() string

	// inspect returns the store's version, or 0 if there is none yet. It refuses
	// what is newer, damaged or another program's, and changes nothing. It looks
	// harder for a caller that means to write.
	inspect(ctx context.Context, toWrite bool) (int, error)
	// migrate applies the steps that the store lacks, all or none.
	migrate(ctx context.Context, steps []string) error
	ping(ctx context.Context) error
	// check reads the whole store for damage.
	check(ctx context.Context) error
	shrink(ctx context.Context) error
	size(ctx context.Context) (int64, error)
	// advise says what to try about an error, or returns "".
	advise(error) string
	close() error
	// String says where the store is, with no password.
	String() string
}

// A tx is a transaction.
type tx interface {
	// exec returns how many rows it changed.
	exec(query string, args ...any) (int, error)
	// queryRow fails in Scan, with sql.ErrNoRows if there is no row.
	queryRow(query string, args ...any) row
	// execEach and queryEach take one round trip. The query gives a row or none.
	execEach(statements ...statement) error
	queryEach(s statement, scan func(row) error) error
}

// A statement is a query to run once for each list of arguments.
type statement struct {
	query string
	args  [][]any
}

type row interface{ Scan(...any) error }

type rows interface {
	row
	Next() bool
}

// firstRow scans the first row into fields, if there is one.
func firstRow(fields ...any) func(rows) error {
	return func(r rows) error {
		if !r.Next() {
			return nil
		}
		return r.Scan(fields...)
	}
}

// retry repeats try at an interval for as long as its error is a passing one,
// up to [patience].
func retry(ctx context.Context, interval time.Duration, passing func(error) bool, try func() error) error {
	var cause error
	for deadline := time.Now().Add(patience); ; {
		err := try()
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			if !passing(err) || time.Now().After(deadline) {
				return err
			}
			if cause = err; slots.Sleep(ctx, interval) == nil {
				continue
			}
		}
		if cause == nil {
			return ctx.Err()
		}
		return fmt.Errorf("%w after %w", ctx.Err(), cause)
	}
}
