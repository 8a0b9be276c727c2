//nolint:thelper // the functions in suite and serverTests are tests, not helpers
package store

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "writer" {
		calls, _ := strconv.Atoi(os.Args[4])
		if err := writer(context.Background(), os.Args[2], os.Args[3], calls); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// writer is a process that records a run, and prints the number of each call once it is cached.
func writer(ctx context.Context, location, name string, calls int) error {
	s, err := Open(ctx, location)
	if err != nil {
		return err
	}
	r, err := s.BeginRun(ctx, RunInfo{Name: name})
	if err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(16)
	for i := 0; i < calls && ctx.Err() == nil; i++ {
		g.Go(func() error {
			key := keyOf(name, strconv.Itoa(i))
			if _, _, err := s.Get(ctx, key); err != nil {
				return err
			}
			if err := s.Put(ctx, key, replyTo(key)); err != nil {
				return err
			}
			fmt.Println(i)
			_, err := fmt.Fprintf(r, "%8000d\n", i)
			return err
		})
	}
	return errors.Join(g.Wait(), r.Finish(Outcome{Status: Complete}), s.Close())
}

func writerCommand(t *testing.T, location, name string, calls int) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "writer", location, name, strconv.Itoa(calls))
	cmd.Stderr = t.Output()
	return cmd
}

func testProcessesCreateAndShareAStore(t *testing.T, location string) {
	const processes, calls = 6, 100
	var g errgroup.Group
	for i := range processes {
		g.Go(writerCommand(t, location, strconv.Itoa(i), calls).Run)
	}
	check(t, g.Wait())
	s := mustOpen(t, location)
	for _, table := range []string{"calls", "results"} {
		if n := count(t, s, table); n != processes*calls {
			t.Errorf("%d %s, want %d", n, table, processes*calls)
		}
	}
}

func testKillLosesNoCachedReply(t *testing.T, location string) {
	for _, killAt := range []int{1, 300, 1500} {
		name := fmt.Sprint("killed at ", killAt)
		cmd := writerCommand(t, location, name, 1e9)
		stdout, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		var cached []string
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if cached = append(cached, lines.Text()); len(cached) == killAt {
				check(t, cmd.Process.Kill())
			}
		}
		if err := cmd.Wait(); len(cached) < killAt {
			t.Fatalf("the writer stopped by itself: %v", err)
		}

		s, err := Open(t.Context(), location)
		check(t, err)
		for _, i := range cached {
			key := keyOf(name, i)
			if got, _, err := s.Get(t.Context(), key); !bytes.Equal(got, replyTo(key)) {
				t.Fatalf("%s: reply %s is lost: %v", name, i, err)
			}
		}
		if run, lines := lastResults(t, s); run.Status != Unfinished || strings.Count(lines, "\n") != run.Results {
			t.Errorf("%s: %+v", name, run)
		}
		if _, isFile := s.db.(*sqliteFile); isFile {
			if n := count(t, s, `pragma_integrity_check WHERE integrity_check <> 'ok'`); n > 0 {
				t.Errorf("%s: the file has %d faults", name, n)
			}
		}
		check(t, s.Close())
	}
}
