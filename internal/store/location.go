package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Default is where the store is kept unless the user says otherwise.
const Default = ".assay"

// A place is where a location puts the store.
type place struct {
	file   string
	folder bool // the location named the file's folder
}

var urlScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+]+://`)

func locate(location string) (place, error) {
	// The rest of a URL may hold a password, so no error repeats it.
	if scheme := urlScheme.FindString(location); scheme != "" {
		return place{}, fmt.Errorf("a %s store is not supported; give --store a folder or a file, or use --store none", scheme)
	}
	location = cmp.Or(location, Default)
	isFile := slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, strings.ToLower(filepath.Ext(location)))
	if info, err := os.Stat(location); err == nil {
		if isFile = info.Mode().IsRegular(); !isFile && !info.IsDir() {
			return place{}, explain(location, errors.New("it is neither a file nor a folder; "+tryAnother))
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
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o666)
}
