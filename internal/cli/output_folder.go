package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An outputFolder is files by name, each of which appears whole or not at all.
type outputFolder map[string]*output

// createFolder refuses to replace any of the inputs. Discard the result even after an error.
func createFolder(dir string, names []string, inputs ...string) (outputFolder, error) {
	files := outputFolder{}
	if dir == standardStream {
		return files, usagef("-o -: want a folder, for %s", strings.Join(names, ", "))
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return files, usagef("-o %s: want a folder: %w", dir, err)
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, path) }) {
			return files, usagef("-o %s: it would overwrite the input %s; name another folder", dir, path)
		}
		out, err := createOutput(path)
		if err != nil {
			return files, err
		}
		files[name] = out
	}
	return files, nil
}

func (f outputFolder) discard() {
	for _, out := range f {
		out.discard()
	}
}

// deliver commits the files, and prints the report on them.
func (f outputFolder) deliver(report fmt.Stringer, asJSON, incomplete bool) error {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := f[name].commit(); err != nil {
			return err
		}
	}
	return conclude(os.Stdout, report, asJSON, incomplete)
}

// inside reports whether a path is in or under a folder. Neither need exist.
func inside(path, folder string) bool {
	folder = resolved(folder)
	outer, _ := os.Stat(folder)
	for path = resolved(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, _ := os.Stat(path); path == folder || os.SameFile(info, outer) {
			return true
		}
	}
	return false
}

// resolved returns an absolute path, with the links followed in as much of it as exists.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	} else if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}
