package store

import (
	"errors"
	"fmt"
	"io/fs"

	sqlite3 "modernc.org/sqlite/lib"
)

const tryAnother = "choose another with --store PATH, or score without one with --store none"

// explain names the store in an error, and says what to try. It passes nil through.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if advice := advise(err); advice != "" {
		return fmt.Errorf("store %s: %s (%w)", path, advice, err)
	}
	return fmt.Errorf("store %s: %w", path, err)
}

func advise(err error) string {
	switch resultCode(err) {
	case sqlite3.SQLITE_NOTADB:
		return "it is damaged or not an assay store; move it away, " + tryAnother
	case sqlite3.SQLITE_CORRUPT:
		return "it is damaged; move it away, " + tryAnother
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return "the file and its folder must be writable; " + tryAnother
	case sqlite3.SQLITE_FULL:
		return "the disk is full; make room, " + tryAnother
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
