//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/sandbox/sandboxtest"
)

// confined runs a test under each confinement, and under Landlock as Linux 5.13 has it.
func confined(t *testing.T, keys string, test func(*testing.T, *sandbox.Sandbox)) {
	t.Helper()
	for _, backend := range sandboxtest.Confining {
		t.Run(backend, func(t *testing.T) { test(t, sandboxtest.Start(t, backend, keys)) })
	}
	t.Run("landlock 1", func(t *testing.T) {
		box := sandboxtest.Start(t, "landlock", keys)
		box.UseLandlockVersion(1)
		test(t, box)
	})
}

func everywhere(t *testing.T, keys string, test func(*testing.T, *sandbox.Sandbox)) {
	t.Helper()
	confined(t, keys, test)
	t.Run("remote", func(t *testing.T) { test(t, sandboxtest.Start(t, sandboxtest.Remote, keys)) })
}

func script(source string, timeout time.Duration) sandbox.Step {
	return sandbox.Step{Program: sandbox.Program{Python: "import os, sys, time\n" + source, Name: "main.py"}, Timeout: timeout}
}

func run(t *testing.T, box *sandbox.Sandbox, steps ...sandbox.Step) (outcomes []sandbox.Outcome) {
	t.Helper()
	for o, err := range box.Run(t.Context(), &sandbox.Job{Steps: steps}) {
		if err != nil {
			t.Fatal(err)
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

// openFolder returns a folder that any user could enter, so that only the sandbox keeps one out.
func openFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := errors.Join(os.Chmod(filepath.Dir(dir), 0o777), os.Chmod(dir, 0o777)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAScriptBehavesAsInANewInterpreter(t *testing.T) {
	everywhere(t, "", func(t *testing.T, box *sandbox.Sandbox) {
		for source, want := range map[string]string{
			"print(input())":                               "0 é 1\n",
			"print(open(0).read(), end='')":                "0 é 1\n",
			"print(open('/dev/stdin').read(), end='')":     "0 é 1\n",
			"os.write(1, os.read(0, os.fstat(0).st_size))": "0 é 1\n",
			"out = open(1, 'w'); out.write('late')":        "0 late",
			"import atexit; atexit.register(print, 'bye')": "0 bye\n",
			"import threading\nthreading.Thread(target=lambda: (time.sleep(.05), print('t'))).start()": "0 t\n",
			"import asyncio; print(asyncio.run(asyncio.sleep(0, 'a')))":                                "0 a\n",
			"import subprocess; subprocess.run([sys.executable, '-c', 'print(7)'])":                    "0 7\n",
			"def f(x: int): pass\nprint(__name__, f.__annotations__['x'])":                             "0 __main__ <class 'int'>\n",
			"print('a'); exit()": "0 a\n",
			"print('a'); 1/0":    "1 a\n",
			"class Out:\n def __del__(s): sys.stdout.write('end')\nout = Out()":                       "0 end",
			"import threading; threading.stack_size(1 << 31); threading.Thread(target=print).start()": "0 \n",
			"sys.exit(3)":           "3 ",
			"sys.exit('no')":        "1 ",
			"sys.stdout.close()":    "0 ",
			"print(hash('a') != 0)": "0 True\n",
		} {
			step := script(source, 10*time.Second)
			step.Stdin = "é 1\n"
			if o := run(t, box, step)[0]; fmt.Sprint(o.Exit, " ", o.Stdout) != want {
				t.Errorf("%s: got %#v, want %q", source, o, want)
			}
		}
	})
}

func TestLimits(t *testing.T) {
	everywhere(t, "memory: 128MiB, output: 1MiB, processes: 8", func(t *testing.T, box *sandbox.Sandbox) {
		for _, c := range []struct {
			source, want string
			timeout      time.Duration
		}{
			{"while True: pass", "time", 200 * time.Millisecond},
			{"time.sleep(1000)", "time", 200 * time.Millisecond},
			{"os.close(1); os.close(2); time.sleep(1000)", "time", 200 * time.Millisecond},
			{"if os.fork(): os.wait()\nwhile True: pass", "time", 200 * time.Millisecond},
			{"x = []\nwhile True: x.append(b'x' * 2**20)", "memory", time.Minute},
			{"os.fork(); os.fork(); x = b'x' * 2**26; time.sleep(1000)", "memory", time.Minute},
			{"x = b'x' * 2**27", "memory", time.Minute},
			{"import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)\nfor _ in range(8):\n if not os.fork():\n  while time.process_time() < .3: pass\n  os._exit(0)\n try: os.wait()\n except OSError: pass", "time", 500 * time.Millisecond},
			{"while True: print('x' * 1000)", "output", time.Minute},
			{"while True: print('x' * 1000, file=sys.stderr)", "output", time.Minute},
			{"open('f', 'wb').write(bytes(2**21))", "File too large", time.Minute},
			{"for _ in range(10): os.fork() or time.sleep(1000)\ntime.sleep(1000)", "processes", time.Minute},
		} {
			both := run(t, box, script(c.source, c.timeout), script("print('next')", time.Minute))
			if o := both[0]; o.OK() || o.Limit != c.want && (o.Limit != "" || !strings.Contains(o.Stderr, c.want)) {
				t.Errorf("%s: got %v, %.200q; want %s", c.source, o, o.Stderr, c.want)
			}
			if both[1].Stdout != "next\n" {
				t.Errorf("after %s: %#v", c.source, both[1])
			}
		}
	})
}

func TestWaitingForACoreIsFree(t *testing.T) {
	box := sandboxtest.Start(t, "auto", "concurrency: 256")
	// Eight to a core, each needs a third of its limit and takes well over it.
	step := script("end = time.process_time() + 0.1\nwhile time.process_time() < end: pass", 300*time.Millisecond)
	n := min(8*runtime.NumCPU(), 256)
	results := make(chan string, n)
	for range n {
		go func() {
			for o, err := range box.Run(t.Context(), &sandbox.Job{Steps: []sandbox.Step{step}}) {
				results <- fmt.Sprint(o, err)
			}
		}()
	}
	for range n {
		if got := <-results; got != "exit status 0 <nil>" {
			t.Error(got)
		}
	}
}

// attempts runs each statement, and fails the test for each that raises no OSError.
func attempts(t *testing.T, box *sandbox.Sandbox, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		source := "import socket, resource\ntry:\n " + statement + "\nexcept OSError: print('refused')"
		if o := run(t, box, script(source, time.Minute))[0]; o.Stdout != "refused\n" {
			t.Errorf("%s: %#v", statement, o)
		}
	}
}

func TestFilesAndEnvironmentAreOutOfReach(t *testing.T) {
	t.Setenv("SECRET_KEY", "hunter2")
	private, shown := openFolder(t), openFolder(t)
	for _, dir := range []string{private, shown} {
		if err := errors.Join(os.WriteFile(dir+"/f", []byte("text"), 0o666), os.Chmod(dir+"/f", 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	confined(t, "read: "+shown, func(t *testing.T, box *sandbox.Sandbox) {
		in := strings.NewReplacer("PRIVATE", private, "SHOWN", shown, "PID", fmt.Sprint(os.Getpid())).Replace
		attempts(t, box, strings.Split(in(`open('PRIVATE/f')
os.listdir('PRIVATE')
os.unlink('PRIVATE/f')
os.truncate('PRIVATE/f', 0)
os.chmod('PRIVATE/f', 0)
os.utime('PRIVATE/f')
os.link('PRIVATE/f', 'g')
os.symlink('PRIVATE/f', 'g'); open('g')
open('SHOWN/f', 'w')
open('SHOWN/g', 'w')
os.chmod('SHOWN/f', 0)
open('/proc/PID/environ').read()
import mmap; mmap.mmap(-1, 4096)
import mmap; mmap.mmap(os.open('/dev/zero', os.O_RDWR), 4096)
open(f'/proc/{os.getppid()}/mem', 'rb')
open(f'/proc/{os.getppid()}/fd/0', 'rb')
resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (0, 0))`), "\n")...)
		o := run(t, box, script(in("print(open('SHOWN/f').read(), os.getuid() == 0, os.environ, os.listdir())"), time.Minute))[0]
		if !strings.HasPrefix(o.Stdout, "text False") || strings.Contains(o.Stdout, "hunter2") {
			t.Errorf("%#v", o)
		}
	})
}

func TestNoNetwork(t *testing.T) {
	dir := openFolder(t)
	tcp, err1 := net.Listen("tcp", "127.0.0.1:0")
	udp, err2 := net.ListenPacket("udp", "127.0.0.1:0")
	stream, err3 := net.Listen("unix", dir+"/s")
	datagram, err4 := net.ListenPacket("unixgram", dir+"/d")
	abstract, err5 := net.Listen("unix", "@"+dir)
	if err := errors.Join(err1, err2, err3, err4, err5, os.Chmod(dir+"/s", 0o777), os.Chmod(dir+"/d", 0o777)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = errors.Join(tcp.Close(), udp.Close(), stream.Close(), datagram.Close(), abstract.Close()) }()
	confined(t, "", func(t *testing.T, box *sandbox.Sandbox) {
		attempts(t, box,
			fmt.Sprintf("socket.create_connection(('127.0.0.1', %d))", tcp.Addr().(*net.TCPAddr).Port),
			// Where the datagram reaches no listener, the read is refused.
			fmt.Sprintf("s = socket.socket(type=socket.SOCK_DGRAM); s.connect(('127.0.0.1', %d)); s.send(b'x'); s.recv(1)", udp.LocalAddr().(*net.UDPAddr).Port),
			fmt.Sprintf("socket.socket(socket.AF_UNIX).connect('%s/s')", dir),
			fmt.Sprintf("socket.socket(socket.AF_UNIX).connect('\\0%s')", dir),
			fmt.Sprintf("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '%s/d')", dir),
		)
	})
}

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	confined(t, "", func(t *testing.T, box *sandbox.Sandbox) {
		bystander := exec.CommandContext(t.Context(), "sleep", "60")
		if err := bystander.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _, _ = bystander.Process.Kill(), bystander.Wait() }()
		attempts(t, box, fmt.Sprintf("os.kill(%d, 9)", bystander.Process.Pid))
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGSTOP} {
			both := run(t, box, script(fmt.Sprintf("os.kill(os.getppid(), %d)", signal), time.Minute), script("print(1)", time.Minute))
			if both[1].Stdout != "1\n" {
				t.Errorf("after %v: %#v", signal, both)
			}
		}
	})
}

// named returns the processes that have given themselves a name.
func named(name string) (found []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/comm")
	for _, file := range files {
		if text, _ := os.ReadFile(file); string(text) == name+"\n" {
			found = append(found, file)
		}
	}
	return found
}

func TestNothingIsLeft(t *testing.T) {
	name := fmt.Sprint("left", os.Getpid())
	litter := `import ctypes; ctypes.CDLL(None).prctl(15, b'` + name + `')
os.mkdir('locked', 0)
for _ in range(50): os.mkdir('deep'); os.chdir('deep')
if os.fork() == 0:
	try: os.setsid()
	except OSError: pass
	os.fork() and os._exit(0)
	time.sleep(1000)
os.wait()
`
	temporary := openFolder(t)
	t.Setenv("TMPDIR", temporary)
	confined(t, "", func(t *testing.T, box *sandbox.Sandbox) {
		check := func(when string) {
			if files, _ := filepath.Glob(temporary + "/assay-*"); len(files) > 0 || len(named(name)) > 0 {
				t.Errorf("%s: %v and %v are left", when, files, named(name))
			}
		}
		if o := run(t, box, script(litter, time.Minute))[0]; !o.OK() {
			t.Fatalf("%#v", o)
		}
		check("after a clean end")
		bomb := "while True:\n try: os.fork()\n except OSError: pass"
		if o := run(t, box, script(litter+bomb, time.Minute))[0]; o.Limit != "processes" {
			t.Errorf("a fork bomb: %#v", o)
		}
		check("after a fork bomb")

		go func() {
			for len(named(name)) < 2 && t.Context().Err() == nil {
				time.Sleep(5 * time.Millisecond)
			}
			box.Close()
		}()
		for _, err := range box.Run(t.Context(), &sandbox.Job{Steps: []sandbox.Step{script(litter+"time.sleep(1000)", time.Hour)}}) {
			if !errors.Is(err, context.Canceled) {
				t.Errorf("after Close: %v", err)
			}
		}
		check("after Close")
	})
}

func TestCommands(t *testing.T) {
	everywhere(t, "", func(t *testing.T, box *sandbox.Sandbox) {
		command := func(builds bool, words ...string) sandbox.Step {
			return sandbox.Step{Program: sandbox.Program{Command: words, Stdin: "in"}, Timeout: time.Minute, Builds: builds}
		}
		got := run(t, box, command(true, "sh", "-c", `printf '#!/bin/sh\ncat' >p; chmod +x p`), command(false, "./p"), command(false, "./q"),
			command(true, "false"), command(false, "true"))
		if len(got) != 4 || got[1].Stdout != "in" || got[2].Exit != 127 {
			t.Errorf("%#v", got)
		}
		for _, err := range box.Run(t.Context(), &sandbox.Job{Steps: []sandbox.Step{command(false, "no-such-compiler")}}) {
			if fault, ok := errors.AsType[*sandbox.Fault](err); !ok || !strings.Contains(fault.Detail, "cannot run no-such-compiler") {
				t.Errorf("a program that the sandbox lacks: %v", err)
			}
		}
	})
}

func TestWithoutASandbox(t *testing.T) {
	sandboxtest.Start(t, "auto", "") // skips without Python
	for _, allowed := range []bool{false, true} {
		box, err := sandbox.New(sandbox.Config{Backend: "auto", Memory: 1 << 30, Output: 1 << 20, Processes: 8}, sandbox.Options{AllowUnconfined: allowed})
		if err != nil {
			t.Fatal(err)
		}
		box.OnlyUnconfined()
		switch err := box.Start(t.Context()); {
		case !allowed && (err == nil || !strings.Contains(err.Error(), "apt install bubblewrap")):
			t.Errorf("not refused: %v", err)
		case allowed && (err != nil || box.Backend() != "unconfined"):
			t.Errorf("%s: %v", box.Backend(), err)
		case allowed && run(t, box, script("os.kill(os.getppid(), 9)", time.Minute))[0].OK():
			t.Error("a step that kills its supervisor succeeds")
		}
	}
}

func TestAServerThatRunsNothingIsRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status": "SandboxError", "message": "no space left", "run_result": null}`)
	}))
	defer server.Close()
	box, err := sandbox.New(sandbox.Config{Backend: "auto", URLs: []string{server.URL}, Memory: 1 << 30}, sandbox.Options{})
	if err == nil {
		err = box.Start(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("got %v", err)
	}
}
