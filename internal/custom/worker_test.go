//go:build unix

package custom

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/reward"
)

// misbehaves runs one statement for the rollout "bad".
func misbehaves(statement string) string {
	return "import asyncio, ctypes, faulthandler, os, re, signal, subprocess, sys, time\n" +
		"async def f(solution_str):\n  if solution_str == 'bad':\n    " + statement + "\n  return 1\n"
}

func TestOneRolloutFailsAlone(t *testing.T) {
	for name, c := range map[string]struct{ statement, cause, traceback string }{
		"exception":      {"1 / 0", "function raised", "line 4, in f\n    1 / 0"},
		"sys.exit":       {"sys.exit(0)", "function raised", "SystemExit"},
		"input":          {"input()", "function raised", "EOFError"},
		"alarm":          {"signal.signal(signal.SIGALRM, lambda *_: 1 / 0); signal.setitimer(0, 0.01); time.sleep(9)", "function raised", "ZeroDivisionError"},
		"os._exit":       {"os._exit(0)", "function crashed", ""},
		"segfault":       {"os.kill(os.getpid(), signal.SIGSEGV)", "function crashed", "line 4 in f"},
		"held lock":      {"re.match('(a+)+b', 'a' * 99)", "function timed out", "line 4 in f"},
		"endless await":  {"await asyncio.Event().wait()", "function timed out", "line 4 in f"},
		"disarmed timer": {"faulthandler.cancel_dump_traceback_later(); time.sleep(99)", "function timed out", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := function(t, misbehaves(c.statement), "timeout: 2s")
			scores := check(t, p, `{"responses": ["a", "bad", "b"]}`, "1, "+c.cause+", 1")
			mustContain(t, scores[1].Evidence, c.traceback)
			if strings.Contains(fmt.Sprint(scores[1]), "<assay>") {
				t.Errorf("the worker's own frames show: %v", scores[1])
			}
			check(t, p, `{"responses": ["c"]}`, "1")
		})
	}
}

func TestPrintsReachOnlyTheLog(t *testing.T) {
	t.Setenv("REWARD_SECRET", "hunter2")
	const statement = `key = os.environ["REWARD_SECRET"]; print(key, end=""); os.write(1, b'\n\x1e{"scores": []}\n'); ` +
		`subprocess.run("cat; echo child", shell=True); print("x" * 200000, "\ud800"); 1 / 0`
	var log bytes.Buffer
	p := newPython(t, reward.Env{Name: "r", Log: &log, Dir: project(t, "r.py", misbehaves(statement))}, "file: r.py, function: f, workers: 1")
	scores := check(t, p, `{"responses": ["bad", "a"]}`, "function raised, 1")
	mustContain(t, scores[0].Error, "ZeroDivisionError")
	if strings.Contains(fmt.Sprint(scores), "hunter2") {
		t.Errorf("a secret is in the scores: %v", scores)
	}
	p.Close()
	mustContain(t, &log, "reward r: hunter2\n", "reward r: child\n")
}

// hangs starts a child and then holds the interpreter's lock. Both keep a FIFO open.
const hangs = `
import re, subprocess
def f(solution_str):
    fifo = open(__file__ + ".fifo", "w")
    subprocess.Popen("echo; sleep 99", shell=True, stdout=fifo)
    re.match("(a+)+b", "a" * 99)
`

// outlived waits for the function in hangs to start, calls end, and fails if it or its child lives on.
func outlived(t *testing.T, dir string, begin, end func()) {
	t.Helper()
	path := filepath.Join(dir, "r.py.fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	begin()
	closed := make(chan error, 1)
	go func() {
		fifo, err := os.Open(path)
		if err == nil {
			defer fifo.Close()
			_, _ = fifo.Read(make([]byte, 1))
			end()
			_, err = io.ReadAll(fifo)
		}
		closed <- err
	}()
	select {
	case err := <-closed:
		if err != nil {
			t.Fatal(err)
		}
	case <-time.After(30 * time.Second):
		t.Fatal("the worker or its child is still running")
	}
}

func TestNothingOutlivesItsCall(t *testing.T) {
	g := parseGroup(t, `{"responses": ["a"]}`)
	for name, timeout := range map[string]string{"timeout": "2s", "interrupt": "99s"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := project(t, "r.py", hangs)
			p := newPython(t, reward.Env{Dir: dir}, "file: r.py, function: f, timeout: "+timeout)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			end, want := func() {}, error(nil)
			if name == "interrupt" {
				end, want = cancel, context.Canceled
			}
			result := make(chan error, 1)
			outlived(t, dir, func() { go func() { _, err := p.Score(ctx, g); result <- err }() }, end)
			if err := <-result; !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
}

func TestNothingOutlivesAKilledEngine(t *testing.T) {
	const keys = "file: r.py, function: f, timeout: 99s"
	if dir := os.Getenv("ASSAY_TEST_VICTIM"); dir != "" {
		check(t, newPython(t, reward.Env{Dir: dir}, keys), `{"responses": ["a"]}`, "never")
		return
	}
	t.Parallel()
	dir := project(t, "r.py", hangs)
	newPython(t, reward.Env{Dir: dir}, keys) // to skip without Python
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "ASSAY_TEST_VICTIM="+dir)
	outlived(t, dir, func() {
		if err := victim.Start(); err != nil {
			t.Fatal(err)
		}
	}, func() {
		_ = victim.Process.Kill()
		_ = victim.Wait()
	})
}

func TestAnImportOutlivesTheCallThatBeganIt(t *testing.T) {
	p := function(t, "import time\ntime.sleep(0.5)\ndef f(solution_str): return 1", "")
	g := parseGroup(t, `{"responses": ["a"]}`)
	for end := time.Now().Add(time.Minute); time.Now().Before(end); {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		_, err := p.Score(ctx, g)
		if cancel(); err == nil {
			return
		}
	}
	t.Error("no call was short enough to succeed")
}
