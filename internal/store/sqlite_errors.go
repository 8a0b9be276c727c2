package store

import (
	"errors"
	"io/fs"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// resultCode returns SQLite's primary code for an error, or 0 if it is not SQLite's.
func resultCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func isFull(err error) bool {
	return resultCode(err) == sqlite3.SQLITE_FULL || errors.Is(err, syscall.ENOSPC)
}

func (*sqliteFile) advise(err error) string {
	switch {
	case isDamage(err):
		return "it is damaged; move it away, " + tryAnother
	case isFull(err):
		return "the disk is full; make room, which even a prune needs, " + tryAnother
	}
	switch resultCode(err) {
	case sqlite3.SQLITE_NOTADB:
		return "it is damaged or not an assay store; move it away, " + tryAnother
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return "the file and its folder must be writable; " + tryAnother
	case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_PROTOCOL:
		return "the disk is full, failing or a network mount; " + tryAnother
	case sqlite3.SQLITE_BUSY:
		return "another process has kept it locked for a minute; stop that one, " + tryAnother
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return "its folder cannot be used; " + tryAnother
	}
	return ""
}
