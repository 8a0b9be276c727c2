package store

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
)

// request returns a request of two rollouts for each line.
func request(run, key string, missing int, lines ...string) *Request {
	r := &Request{Run: RunInfo{Name: run, Recipe: []byte("recipe")}, Rollouts: 2 * len(lines), Missing: missing}
	if key != "" {
		r.Key = []byte(key)
	}
	for _, line := range lines {
		r.Rows = append(r.Rows, Row{Input: []byte("{}"), Line: []byte(line + "\n")})
	}
	return r
}

func recall(t *testing.T, s *Store, key string) string {
	t.Helper()
	lines, err := s.Recall(t.Context(), []byte(key))
	check(t, err)
	return string(bytes.Join(lines, nil))
}

func TestRetryReplacesItsAttempt(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	for _, c := range []struct {
		why             string
		request         *Request
		lines, recalled string
		missing         int
	}{
		{"first attempt", request("r", "k", 2, "a", "b"), "a\nb\n", "", 2},
		{"no key", request("r", "", 1, "x"), "a\nb\nx\n", "", 3},
		{"no key again", request("r", "", 0, "x"), "a\nb\nx\nx\n", "", 3},
		{"worse retry", request("r", "k", 3, "c", "d"), "a\nb\nx\nx\n", "", 3},
		{"better retry", request("r", "k", 0, "e", "f"), "e\nf\nx\nx\n", "e\nf\n", 1},
		{"no rows", request("r", "empty", 0), "e\nf\nx\nx\n", "e\nf\n", 1},
	} {
		check(t, s.Record(t.Context(), c.request))
		run, lines := lastResults(t, s)
		n := len(c.lines) / 2
		got := fmt.Sprintln(run.ID, run.Status, run.Groups, run.Rollouts, run.Missing, run.Finished.Before(run.Started))
		if want := fmt.Sprintln(1, Served, n, 2*n, c.missing, false); got != want || lines != c.lines || recall(t, s, "k") != c.recalled {
			t.Errorf("%s: got %q and %q in %+v", c.why, lines, recall(t, s, "k"), run)
		}
	}
}

func TestPruneRemovesAllOfAServedRun(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	check(t, s.Record(t.Context(), request("r", "k", 0, "a")))
	_, err := s.DeleteRuns(t.Context(), []int64{1})
	check(t, err)
	for _, table := range []string{"runs", "results", "inputs", "requests"} {
		if n := count(t, s.reader, table); n != 0 {
			t.Errorf("%d %s are left", n, table)
		}
	}
	check(t, s.Record(t.Context(), request("r", "k", 0, "b")))
	if run, lines := lastResults(t, s); run.ID != 2 || lines != "b\n" {
		t.Errorf("got %q in %+v", lines, run)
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
