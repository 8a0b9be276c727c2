//nolint:thelper // the functions in suite and serverTests are tests, not helpers
package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/store/storetest"
)

// suite holds the tests that every database must pass. Each gets an empty location.
var suite = map[string]func(*testing.T, string){
	"OpenExistingCreatesNothing":        testOpenExistingCreatesNothing,
	"MigrationsApplyInOrderOrNotAtAll":  testMigrationsApplyInOrderOrNotAtAll,
	"AProbeLeavesNothing":               testAProbeLeavesNothing,
	"Cache":                             testCache,
	"ConcurrentPutsAreReadableOnReturn": testConcurrentPutsAreReadableOnReturn,
	"RunComesBackAsWritten":             testRunComesBackAsWritten,
	"RunReferences":                     testRunReferences,
	"PruneGivesTheSpaceBack":            testPruneGivesTheSpaceBack,
	"PruningALiveRunDoesNotStopIt":      testPruningALiveRunDoesNotStopIt,
	"RetryReplacesItsAttempt":           testRetryReplacesItsAttempt,
	"PruneRemovesAllOfAServedRun":       testPruneRemovesAllOfAServedRun,
	"ReplicasShareAStore":               testReplicasShareAStore,
	"TalliesFollowRetries":              testTalliesFollowRetries,
	"InputsMeetTheirResults":            testInputsMeetTheirResults,
	"ImagesAreStoredOnce":               testImagesAreStoredOnce,
	"FormatWithoutImagesOpens":          testFormatWithoutImagesOpens,
	"IdleStatesArePruned":               testIdleStatesArePruned,
	"OldSummariesGetTheNewKeys":         testOldSummariesGetTheNewKeys,
	"Find":                              testFind,
	"Reports":                           testReports,
	"OddBytes":                          testOddBytes,
	"ProcessesCreateAndShareAStore":     testProcessesCreateAndShareAStore,
	"KillLosesNoCachedReply":            testKillLosesNoCachedReply,
}

func TestSQLite(t *testing.T) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, t.TempDir()) })
	}
}

func TestPostgres(t *testing.T) {
	server := storetest.Postgres(t)
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, server.Database(t)) })
	}
	if log := server.Log(); strings.Contains(log, "deadlock") {
		t.Error(log)
	}
	for name, test := range serverTests {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, location string) *Store {
	t.Helper()
	s, err := Open(t.Context(), location)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func keyOf(parts ...any) [32]byte { return sha256.Sum256(fmt.Appendln(nil, parts...)) }

// replyTo returns 2 KB that no other key has.
func replyTo(key [32]byte) []byte { return bytes.Repeat(key[:], 64) }

func count(t *testing.T, s *Store, table string) (n int) {
	t.Helper()
	check(t, s.db.read(t.Context(), `SELECT count(*) FROM `+table, nil, firstRow(&n)))
	return n
}

func execute(t *testing.T, s *Store, script string) {
	t.Helper()
	check(t, s.db.write(t.Context(), func(t tx) error { _, err := t.exec(script); return err }))
}

func testOpenExistingCreatesNothing(t *testing.T, location string) {
	for range 2 {
		if _, err := OpenExisting(t.Context(), location); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("got %v", err)
		}
	}
	mustOpen(t, location)
	s, err := OpenExisting(t.Context(), location)
	check(t, err)
	check(t, errors.Join(s.Ping(t.Context()), s.Close()))
	if s.Ping(t.Context()) == nil || s.Put(t.Context(), keyOf(1), nil) == nil {
		t.Error("a closed store works")
	}
}

func testMigrationsApplyInOrderOrNotAtAll(t *testing.T, location string) {
	s := mustOpen(t, location)
	steps := append(slices.Clone(migrations), `CREATE TABLE later (a BIGINT)`, `ALTER TABLE later ADD b BLOB`)
	wantError(t, s.db.migrate(t.Context(), append(slices.Clone(steps), `nonsense`)), "syntax")
	for range 2 {
		check(t, s.db.migrate(t.Context(), steps))
	}
	execute(t, s, `INSERT INTO later (a, b) VALUES (1, NULL)`)
	_, err := Open(t.Context(), location)
	wantError(t, err, "a newer assay", "upgrade assay")
	check(t, s.db.migrate(t.Context(), steps)) // the refusal left its version alone
}

func testOldSummariesGetTheNewKeys(t *testing.T, location string) {
	all := migrations
	migrations = all[:4]
	old, err := Open(t.Context(), location)
	migrations = all
	check(t, err)
	r, err := old.BeginRun(t.Context(), RunInfo{})
	check(t, err)
	check(t, errors.Join(r.Finish(Outcome{Summary: []byte(`{"SilentGroups":1,"Models":[{"InputTokens":2,"CachedTokens":3,"OutputTokens":4}]}`)}), old.Close()))
	if got := lastRun(t, mustOpen(t, location)).Summary; string(got) != `{"silent_groups":1,"Models":[{"input_tokens":2,"cached_tokens":3,"output_tokens":4}]}` {
		t.Errorf("got %s", got)
	}
}

func testIdleStatesArePruned(t *testing.T, location string) {
	s := mustOpen(t, location)
	advance := func(run string, step int64) {
		check(t, s.AdvanceState(t.Context(), run, step, func([]byte) ([]byte, error) { return []byte(run), nil }))
	}
	advance("idle", 0)
	advance("training", 0)
	execute(t, s, `UPDATE states SET created = 1000`)
	advance("training", 1)
	n, err := s.DeleteStates(t.Context(), time.Now().Add(-time.Hour))
	check(t, err)
	// Two steps and the lock remain.
	if first, err := s.State(t.Context(), "training", 0); n != 1 || string(first) != "training" || count(t, s, "states") != 3 {
		t.Errorf("%d runs went, leaving %d rows and %q, %v", n, count(t, s, "states"), first, err)
	}
}

func testCache(t *testing.T, location string) {
	s := mustOpen(t, location)
	if _, ok, err := s.Get(t.Context(), keyOf(1)); ok || err != nil {
		t.Fatalf("an empty cache gave %v, %v", ok, err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, want := range [][]byte{[]byte("first"), nil, []byte("\x00\xff")} {
		check(t, s.Put(cancelled, keyOf(1), want))
		if got, ok, err := s.Get(t.Context(), keyOf(1)); !ok || err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %q, %v, %v; want %q", got, ok, err, want)
		}
	}
}

func testConcurrentPutsAreReadableOnReturn(t *testing.T, location string) {
	s := mustOpen(t, location)
	var wg sync.WaitGroup
	for i := range 1000 {
		wg.Go(func() {
			key := keyOf(i)
			putErr := s.Put(t.Context(), key, replyTo(key))
			if got, _, err := s.Get(t.Context(), key); !bytes.Equal(got, replyTo(key)) {
				t.Errorf("reply %d: %v, %v", i, putErr, err)
			}
		})
	}
	wg.Wait()
}

func testAProbeLeavesNothing(t *testing.T, location string) {
	s := mustOpen(t, location)
	s.health.doubted.Store(true)
	if check(t, s.Ping(t.Context())); s.health.doubted.Load() || count(t, s, "calls") > 0 {
		t.Error("the store is still doubted, or holds the probe")
	}
}
