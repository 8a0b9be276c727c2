//nolint:thelper // the functions in suite and serverTests are tests, not helpers
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/store/storetest"
)

// serverTests holds the tests that apply to PostgreSQL alone.
var serverTests = map[string]func(*testing.T, *storetest.Server){
	"ForeignSchemaIsUntouched": testForeignSchemaIsUntouched,
	"Variables":                testVariables,
	"OpenFailsFast":            testOpenFailsFast,
	"RestartIsSurvived":        testRestartIsSurvived,
	"CommitOfUnknownOutcome":   testCommitOfUnknownOutcome,
}

func parse(t *testing.T, location string) *url.URL {
	t.Helper()
	u, err := url.Parse(location)
	check(t, err)
	return u
}

func testForeignSchemaIsUntouched(t *testing.T, server *storetest.Server) {
	location := server.Database(t)
	s := mustOpen(t, location)
	execute(t, s, `CREATE SCHEMA theirs; CREATE TABLE theirs.orders (x INTEGER); CREATE SCHEMA ours`)
	before := count(t, s, "pg_class")
	_, err := Open(t.Context(), location+"&search_path=theirs")
	wantError(t, err, "another program's", "search_path")
	_, err = Open(t.Context(), location+"&search_path=absent")
	wantError(t, err, "CREATE SCHEMA")
	if count(t, s, "pg_class") != before {
		t.Error("the database changed")
	}
	record(t, mustOpen(t, location+"&search_path=ours"), "", "line\n")
	if count(t, s, "ours.runs") != 1 || count(t, s, "runs") != 0 {
		t.Error("two schemas share their runs")
	}
}

func testVariables(t *testing.T, server *storetest.Server) {
	u := parse(t, server.Database(t))
	for name, value := range map[string]string{
		"PGHOST": u.Hostname(), "PGPORT": u.Port(), "PGUSER": "assay", "PGPASSWORD": server.Password, "PGDATABASE": u.Path[1:], "PGSSLMODE": "disable",
	} {
		t.Setenv(name, value)
	}
	want := "postgres://assay@" + u.Host + u.Path
	if s := mustOpen(t, "postgresql://"); s.String() != want || Redact(u.String()) != want {
		t.Errorf("got %s and %s, want %s", s, Redact(u.String()), want)
	}
}

func testOpenFailsFast(t *testing.T, server *storetest.Server) {
	host, missing := parse(t, server.URL).Host, filepath.Join(t.TempDir(), "missing")
	refused := func(location, want string) {
		began := time.Now()
		_, err := OpenExisting(t.Context(), location)
		wantError(t, err, want)
		shown := fmt.Sprint(err, Redact(location))
		if strings.Contains(shown, "hunter") || strings.Contains(shown, server.Password) || errors.Is(err, fs.ErrNotExist) || time.Since(began) > 10*time.Second {
			t.Errorf("after %v: %s", time.Since(began), shown)
		}
	}
	for location, want := range map[string]string{
		"postgres://assay:hunter2@" + host:                                            "PGPASSWORD",
		"postgres://assay@" + host + "?password=hunter2":                              "refused the user or password",
		"postgres://" + host + "/hunter2@" + host:                                     "percent-encode",
		"postgres://assay:a@hunter2@" + host:                                          "percent-encode",
		"postgres://assay:%zzhunter2@" + host:                                         "percent-encode",
		"postgres:/assay:hunter2@" + host:                                             "postgres://USER",
		"mysql://assay:hunter2@" + host:                                               "mysql:// store is not supported",
		"user=assay password=hunter2":                                                 "postgres://USER",
		"postgres://assay:hunter2@/assay?host=" + missing:                             "cannot be reached",
		server.URL + "&hunter2=":                                                      "does not know",
		strings.Replace(server.URL, "/postgres?", "/absent?", 1):                      "createdb",
		strings.Replace(server.URL, "disable", "verify-full&sslrootcert="+missing, 1): "cannot be read",
	} {
		refused(location, want)
	}
	server.Stop()
	defer server.Restart()
	refused(server.URL, "check that it is running")
}

func testRestartIsSurvived(t *testing.T, server *storetest.Server) {
	s := mustOpen(t, server.Database(t))
	check(t, s.Record(t.Context(), request("r", "before", 0, "a")))
	run, err := s.BeginRun(t.Context(), RunInfo{})
	check(t, err)
	server.Stop()

	var g errgroup.Group
	g.Go(func() error { return s.Put(t.Context(), keyOf(1), nil) })
	g.Go(func() error { return s.Record(t.Context(), request("r", "during", 0, "b")) })
	g.Go(func() error { _, err := s.Recall(t.Context(), []byte("before")); return err })
	g.Go(func() error { return run.Finish(Outcome{Status: Complete}) })
	wantError(t, s.Ping(t.Context()), "cannot be reached")
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, _, err := s.Get(impatient, keyOf(1)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Get past its deadline: %v", err)
	}

	server.Restart()
	check(t, errors.Join(g.Wait(), s.Ping(t.Context())))
	if got := recall(t, s, "before") + recall(t, s, "during"); got != "a\nb\n" || count(t, s, "calls") != 1 {
		t.Errorf("got %q", got)
	}

	// Again, with transactions under way.
	var restarted atomic.Bool
	var recorded atomic.Int64
	for range 8 {
		g.Go(func() (err error) {
			for err == nil && !restarted.Load() {
				err = s.Record(t.Context(), request("r", fmt.Sprint(recorded.Add(1)), 0, "c"))
			}
			return err
		})
	}
	time.Sleep(50 * time.Millisecond)
	server.Restart()
	restarted.Store(true)
	check(t, g.Wait())
	if n := count(t, s, "results"); n != 2+int(recorded.Load()) {
		t.Errorf("%d results of %d requests", n, 2+recorded.Load())
	}
}

// loseCommit relays connections to an address. While lose is set, it drops the
// next connection that is told of a commit, and clears it.
func loseCommit(t *testing.T, address string, lose *atomic.Bool) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client)
		}()
		for buffer := make([]byte, 1<<16); err == nil; {
			n, ended := server.Read(buffer)
			if ended != nil || bytes.Contains(buffer[:n], []byte("COMMIT\x00")) && lose.Swap(false) {
				return
			}
			_, err = client.Write(buffer[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

func testCommitOfUnknownOutcome(t *testing.T, server *storetest.Server) {
	var lose atomic.Bool
	u := parse(t, server.Database(t))
	u.Host = loseCommit(t, u.Host, &lose)
	s := mustOpen(t, u.String())
	for _, key := range []string{"keyed", ""} {
		lose.Store(true)
		check(t, s.Record(t.Context(), request("r", key, 1, "a")))
	}
	if run, lines := lastResults(t, s); lose.Load() || lines != "a\na\n" || run.Rollouts != 4 || run.Missing != 2 {
		t.Errorf("got %q in %+v", lines, run)
	}
	r, err := s.BeginRun(t.Context(), RunInfo{})
	check(t, err)
	lose.Store(true)
	_, err = io.WriteString(r, "b\n")
	check(t, errors.Join(err, r.Finish(Outcome{Status: Complete})))
	if _, lines := lastResults(t, s); lose.Load() || lines != "b\n" {
		t.Errorf("got %q", lines)
	}
}

func TestAnOutageIsWaitedForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := batcher[int]{life: t.Context(), commit: func(ctx context.Context, _ []int) error {
			return retry(ctx, redial, passing, func() error { return io.EOF })
		}}
		wait := func(ctx context.Context, cause error, want time.Duration) {
			began := time.Now()
			if err := b.add(ctx, 0); !errors.Is(err, cause) || time.Since(began) != want {
				t.Errorf("got %v after %v, want %v after %v", err, time.Since(began), cause, want)
			}
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		wait(cancelled, context.Canceled, grace)
		// A goroutine that waits for a mutex stops the fake clock, so the first batch ends first.
		time.Sleep(patience)
		wait(t.Context(), io.EOF, patience)
	})
}
