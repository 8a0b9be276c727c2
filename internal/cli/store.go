package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/store"
)

type storeFlag struct {
	Store string `default:".assay" placeholder:"PATH|URL|none" hint:"none" help:"The store of runs and cached model calls: a folder, a file, a postgres:// URL or none."`
}

// openStore makes the store if need be. It returns nil for none.
func (f *storeFlag) openStore(ctx context.Context) (*store.Store, error) {
	if f.Store == "none" {
		return nil, nil
	}
	return store.Open(ctx, f.Store)
}

// errNoStore is a failure only for a command that names a run.
var errNoStore = errors.New("there is no store")

// openExisting opens a store to read runs from.
func (f *storeFlag) openExisting(ctx context.Context) (*store.Store, error) {
	if f.Store == "none" {
		return nil, usagef("--store none: it holds no runs; give a folder, a file or a postgres:// URL")
	}
	s, err := store.OpenExisting(ctx, f.Store)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, usagef("%w at %s; `assay score` or `assay serve` makes one, and --store PATH looks elsewhere", errNoStore, store.Redact(f.Store))
	}
	return s, err
}

// openRun returns the run that an id, a name or "last" means, and its store for the caller to close.
func (f *storeFlag) openRun(ctx context.Context, ref string) (*store.Store, store.Run, error) {
	s, err := f.openExisting(ctx)
	if err != nil {
		return nil, store.Run{}, err
	}
	run, err := s.Run(ctx, ref)
	if errors.Is(err, store.ErrNoRun) {
		err = noSuchRun(ref)
	}
	if err != nil {
		s.Close()
		return nil, run, err
	}
	return s, run, nil
}

func noSuchRun(ref any) error { return usagef("there is no run %v; `assay runs` lists them", ref) }

// namesFile reports whether an argument that may also name a run is a file or standard input.
func namesFile(argument string) bool {
	info, err := os.Stat(argument)
	return argument == standardStream || err == nil && !info.IsDir()
}

// scopeOf names an unnamed run for `cache: step`. Nothing says that two streams are one run.
func scopeOf(input string) string {
	if info, err := os.Stat(input); err != nil || !info.Mode().IsRegular() {
		return rand.Text()
	}
	return input
}

// stemOf names a run or a report after its input.
func stemOf(input string) string {
	stem, _, _ := strings.Cut(filepath.Base(input), ".")
	return stem
}
