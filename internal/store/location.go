package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Default is where the store is kept unless the user says otherwise.
const Default = ".assay"

// A place is where a location puts a SQLite store.
type place struct {
	file   string
	folder bool // the location named the file's folder
}

var urlScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+]+://`)

// connectionString matches what was meant for PostgreSQL, and must not become a folder's name.
var connectionString = regexp.MustCompile(`^postgres(ql)?:|(^|\s)(host|dbname|password)\s*=`)

// choose returns the database at a location, without touching it.
func choose(location string) (database, error) {
	// These may hold a password, so no error repeats them.
	switch scheme := urlScheme.FindString(location); {
	case isPostgres(location):
		return newPostgres(location)
	case scheme != "":
		return nil, fmt.Errorf("a %s store is not supported; give --store a folder, a file or a postgres:// URL, or use --store none", scheme)
	case connectionString.MatchString(location):
		return nil, errURL
	}
	p, err := locate(location)
	if err != nil {
		return nil, err
	}
	return newSQLite(p), nil
}

func locate(location string) (place, error) {
	location = cmp.Or(location, Default)
	isFile := slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, strings.ToLower(filepath.Ext(location)))
	if info, err := os.Stat(location); err == nil {
		if isFile = info.Mode().IsRegular(); !isFile && !info.IsDir() {
			return place{}, fmt.Errorf("store %s: it is neither a file nor a folder; %s", location, tryAnother)
		}
	}
	if isFile {
		return place{file: location}, nil
	}
	return place{file: filepath.Join(location, "assay.db"), folder: true}, nil
}

// create makes the folder that the file goes in.
func (p place) create() error {
	dir := filepath.Dir(p.file)
	if err := os.MkdirAll(dir, 0o777); err != nil || !p.folder {
		return err
	}
	// A folder with other files in it is the user's, and must not vanish from Git.
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return err
	}
	ignore := filepath.Join(dir, ".gitignore")
	err := os.WriteFile(ignore, []byte("*\n"), 0o666)
	if err != nil {
		_ = os.Remove(ignore) // A full disk leaves it empty, and it would never be written again.
	}
	return err
}
