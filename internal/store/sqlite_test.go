package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// files returns the content of each file under a folder.
func files(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(content)
		return err
	}))
	return found
}

func TestLocations(t *testing.T) {
	for location, want := range map[string][]string{
		Default:             {".assay/.gitignore", ".assay/assay.db"},
		"a b?c=d#e%41":      {"a b?c=d#e%41/.gitignore", "a b?c=d#e%41/assay.db"},
		"new/50%?.sqlite3":  {"new/50%?.sqlite3"},
		"file:评分.db":        {"file:评分.db"},
		".":                 {"assay.db"}, // the user's own folder is not hidden from Git
		"existing-and-bare": {},
	} {
		t.Run(location, func(t *testing.T) {
			t.Chdir(t.TempDir())
			check(t, os.WriteFile("existing-and-bare", nil, 0o666))
			if _, err := OpenExisting(t.Context(), location); !errors.Is(err, fs.ErrNotExist) || len(files(t, ".")) != 1 {
				t.Fatalf("OpenExisting: %v, leaving %q", err, files(t, "."))
			}
			for _, open := range []func(context.Context, string) (*Store, error){Open, OpenExisting} {
				s, err := open(t.Context(), location)
				check(t, err)
				check(t, s.Close())
			}
			got := files(t, ".")
			if len(got) != len(want)+1 || slices.ContainsFunc(want, func(name string) bool { return got[name] == "" }) {
				t.Errorf("got %q, want %q", slices.Sorted(maps.Keys(got)), want)
			}
		})
	}
}

func TestRefusedFilesAreUntouched(t *testing.T) {
	execute := func(path, script string) {
		db := connect(path, "rwc", patience, 1)
		_, err := db.Exec(script)
		check(t, errors.Join(err, db.Close()))
	}
	create := func(path string) {
		s, err := Open(t.Context(), path)
		check(t, err)
		check(t, s.Close())
	}
	for _, c := range []struct {
		name, want string
		make       func(path string)
	}{
		{"text", "not an assay store", func(path string) { check(t, os.WriteFile(path, []byte(`{"id": "q1"}`), 0o666)) }},
		{"one byte", "not an assay store", func(path string) { check(t, os.WriteFile(path, []byte("x"), 0o666)) }},
		{"foreign", "another program's", func(path string) { execute(path, `CREATE TABLE runs (x)`) }},
		{"foreign with a log", "another program's", func(path string) {
			execute(path, `PRAGMA journal_mode = WAL; PRAGMA user_version = 1; CREATE TABLE t (x)`)
		}},
		{"newer", "upgrade assay", func(path string) { create(path); execute(path, `PRAGMA user_version = 99`) }},
		{"cut short", "damaged", func(path string) { create(path); check(t, os.Truncate(path, 10000)) }},
		{"cut within its last page", "damaged", func(path string) { create(path); check(t, os.Truncate(path, sizeOf(path)-100)) }},
		{"overwritten", "damaged", func(path string) { create(path); overwrite(t, path, "calls") }},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "x.db")
		c.make(path)
		before := files(t, dir)
		_, err := Open(t.Context(), path)
		wantError(t, err, path, c.want, "--store PATH")
		_, err = OpenExisting(t.Context(), path)
		wantError(t, err, c.want)
		if !maps.Equal(files(t, dir), before) {
			t.Errorf("%s: the folder changed", c.name)
		}
	}
}

// overwrite spoils the first page of a table, in a store that is closed.
func overwrite(t *testing.T, path, table string) {
	t.Helper()
	var offset int64
	db := connect(path, "rw", patience, 1)
	check(t, errors.Join(db.QueryRow(`SELECT (rootpage - 1) * 8192 FROM sqlite_schema WHERE name = $1`, table).Scan(&offset), db.Close()))
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	_, err = f.WriteAt(bytes.Repeat([]byte{0xA5}, 8192), offset)
	check(t, errors.Join(err, f.Close()))
}

func TestALargeDamagedFileIsNotWritten(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s, err := Open(ctx, dir)
	check(t, err)
	check(t, errors.Join(s.Put(ctx, keyOf(1), make([]byte, checkedUpTo(len(migrations), false))), s.Close()))
	overwrite(t, filepath.Join(dir, "assay.db"), "reports")
	before := files(t, dir)
	_, err = Open(ctx, dir)
	wantError(t, err, "damaged")
	// A reader opens it unchecked.
	for name, meet := range map[string]func(*Store) error{
		"a read":  func(s *Store) error { _, err := s.Reports(ctx); return err },
		"a prune": func(s *Store) error { _, err := s.DeleteRuns(ctx, nil); return err },
	} {
		s, err := OpenExisting(ctx, dir)
		check(t, err)
		wantError(t, meet(s), "damaged")
		wantError(t, s.Put(ctx, keyOf(2), nil), "damaged")
		wantError(t, s.Ping(ctx), "damaged")
		if check(t, s.Close()); !maps.Equal(files(t, dir), before) {
			t.Errorf("after %s, the folder changed", name)
		}
	}
	db := connect(filepath.Join(dir, "assay.db"), "rw", patience, 1)
	_, err = db.Exec(fmt.Sprint(`PRAGMA user_version = `, len(migrations)-1))
	check(t, errors.Join(err, db.Close()))
	_, err = OpenExisting(ctx, dir)
	wantError(t, err, "damaged") // before any upgrade
}

func TestUnwritableFolder(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o666))
	locations := []string{filepath.Join("file", "store")}
	check(t, os.Chmod(dir, 0o555))
	defer func() { check(t, os.Chmod(dir, 0o777)) }()
	// Permissions do not bind root, whom only the file in the way can stop.
	if os.Mkdir(filepath.Join(dir, "probe"), 0o777) != nil {
		locations = append(locations, "folder", "file.db")
	}
	for _, location := range locations {
		_, err := Open(t.Context(), filepath.Join(dir, location))
		wantError(t, err, "--store PATH", "--store none")
	}
}

func TestFullDisk(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	r, err := s.BeginRun(t.Context(), RunInfo{})
	check(t, err)
	_, err = s.db.(*sqliteFile).writer.db.Exec(`PRAGMA max_page_count = 20`)
	check(t, err)
	large := append(make([]byte, 1<<20), '\n')
	wantError(t, s.Put(t.Context(), keyOf(1), large), "disk is full", "--store PATH", "--store none")
	_, err = r.Write(large)
	wantError(t, err, "disk is full")
	wantError(t, r.Finish(Outcome{Status: Complete}), "disk is full")
	if run, err := s.Run(t.Context(), "last"); err != nil || run.Status != Failed {
		t.Errorf("a run that lost results is %q, %v", run.Status, err)
	}
	check(t, s.Put(t.Context(), keyOf(2), []byte("this fits")))
}

func TestPingFailsFromAFailedWriteUntilThereIsRoom(t *testing.T) {
	ctx, s := t.Context(), mustOpen(t, t.TempDir())
	limit := func(pages int) {
		_, err := s.db.(*sqliteFile).writer.db.Exec(fmt.Sprint(`PRAGMA max_page_count = `, pages))
		check(t, err)
	}
	large := strings.Repeat("x", 2*probeBytes)
	for _, write := range []func() error{
		func() error { return s.Put(ctx, keyOf(1), []byte(large)) },
		func() error { return s.Record(ctx, request("run", "key", 0, large)) },
	} {
		check(t, s.Shrink(ctx))
		limit(40)
		check(t, s.Ping(ctx))
		wantError(t, write(), "disk is full")
		wantError(t, s.Ping(ctx), "disk is full")
		wantError(t, s.Ping(ctx), "disk is full")
		limit(1000)
		if check(t, s.Ping(ctx)); count(t, s, "calls") > 0 {
			t.Error("the probe is left in the cache")
		}
	}
}

func TestAPruneTakesSmallerStepsOnAFullDisk(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	for room, want := range map[int]int{100: 500, 0: 0} {
		left := 500
		n, err := inStrides(t.Context(), s.db, func(_ tx, limit int) (int, error) {
			if limit > room {
				return 0, syscall.ENOSPC
			}
			n := min(limit, left)
			left -= n
			return n, nil
		})
		if n != want || (err == nil) != (want > 0) {
			t.Errorf("with room for %d rows: %d, %v", room, n, err)
		}
	}
}

func TestVersion1FileOpensWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old.db")
	db := connect(path, "rwc", patience, 1)
	_, err := db.Exec(migrations[0] + fmt.Sprintf(`
		PRAGMA application_id = %d; PRAGMA user_version = 1;
		INSERT INTO runs (name, input, recipe_name, recipe, version, started, status, n_results)
		VALUES ('old', '', '', '', '', 1, 'complete', 0), ('old', '', '', 'recipe', '', 1, 'complete', 1);
		INSERT INTO results (run, seq, line) VALUES (2, 0, x'610a');
		INSERT INTO calls VALUES (zeroblob(32), x'62', 1)`, applicationID))
	check(t, errors.Join(err, db.Close()))

	s := mustOpen(t, path)
	reply, _, err := s.Get(t.Context(), [32]byte{})
	if run, lines := lastResults(t, s); run.Status != Complete || lines != "a\n" || string(reply) != "b" {
		t.Errorf("got %q in %+v, and the reply %q, %v", lines, run, reply, err)
	}
	check(t, errors.Join(s.Ping(t.Context()), s.Record(t.Context(), request("old", "k", 0, "c"))))
	if run, lines := lastResults(t, s); run.ID != 3 || lines != "c\n" {
		t.Errorf("got %q in %+v", lines, run)
	}
}
