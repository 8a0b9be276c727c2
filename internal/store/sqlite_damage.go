package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"
)

// checkedUpTo returns the size up to which every page of a file is checked when
// it is opened. That reads them all, a wait that only the risk of writing into
// damage is worth, and only for a second or so.
func checkedUpTo(version int, toWrite bool) int64 {
	switch {
	case version < len(migrations): // an upgrade happens once, and reads most of it anyway
		return math.MaxInt64
	case toWrite:
		return 256 << 20
	}
	return 32 << 20
}

// A damage is a fault in the file that we found, where SQLite would have gone on.
type damage string

func (d damage) Error() string { return string(d) }

func isDamage(err error) bool {
	_, found := errors.AsType[damage](err)
	return found || resultCode(err) == sqlite3.SQLITE_CORRUPT
}

// noting passes an error through, and remembers it if it shows damage. Nothing
// is written after that, since a write can spread it.
func (f *sqliteFile) noting(err error) error {
	if isDamage(err) {
		f.damaged.CompareAndSwap(nil, new(err))
	}
	return err
}

func (f *sqliteFile) knownDamage() error {
	if err := f.damaged.Load(); err != nil {
		return *err
	}
	return nil
}

// examine looks for damage to the file's structure: in every page, if there are
// at most limit bytes of them. SQLite has no checksums, so it cannot see a
// changed value.
func (f *sqliteFile) examine(ctx context.Context, db *sql.DB, limit int64) error {
	// While the transaction lasts, no other process can finish a checkpoint and drop its log.
	t, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = t.Rollback() }()
	var size int64
	if err := t.QueryRowContext(ctx, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`).Scan(&size); err != nil {
		return err
	}
	// SQLite reads what is missing from the last page as zeros.
	if have := sizeOf(f.file); have < size && sizeOf(f.file+"-wal") == 0 {
		return damage(fmt.Sprintf("it has %d of its %d bytes", have, size))
	}
	if size > limit {
		return nil
	}
	var verdict string
	if err := t.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return damage(verdict[strings.LastIndexByte(verdict, '\n')+1:]) // The first line only names the database.
}

// sizeOf returns 0 for a file that is not there.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
