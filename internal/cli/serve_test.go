package cli

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/store/storetest"
)

// A replica is a running `assay serve`.
type replica struct {
	*exec.Cmd
	url   string
	stdin io.Closer
}

func (j job) serve(args ...string) replica {
	j.Helper()
	r := replica{Cmd: j.command(append([]string{"serve", "-r", "recipe.yaml", "--listen", "127.0.0.1:0", "--until-stdin-closes"}, args...)...)}
	r.Stderr = j.Output()
	r.stdin, _ = r.StdinPipe()
	stdout, _ := r.StdoutPipe()
	if err := r.Start(); err != nil {
		j.Fatal(err)
	}
	j.Cleanup(func() { _, _ = r.Process.Kill(), r.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if r.url = strings.TrimSpace(line); err != nil {
		j.Fatal("the server did not start: ", err)
	}
	return r
}

// step sends 40 groups of three, and returns the reply or the error.
func (r replica) step(n int) string {
	groups := make([]string, 40)
	for i := range groups {
		groups[i] = fmt.Sprintf(`{"prompt": "question %d of step %d", "reference": "gold", "responses": ["one", "two", "three"]}`, i, n)
	}
	body := fmt.Sprintf(`{"run": "shared", "step": %d, "groups": [%s]}`, n, strings.Join(groups, ","))
	response, err := http.Post(r.url+"/v1/score", "application/json", strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return string(reply)
}

const stepCalls, inFlight = 120, 8

func allKept(reply string) bool { return strings.Count(reply, `"kept":true`) == stepCalls }

// tripwire returns a judge that counts its calls, and calls trip, if set, from the call with that number.
func tripwire() (judge *mock.Server, calls *atomic.Int32, at func(n int32, trip func())) {
	calls = new(atomic.Int32)
	var when atomic.Int32
	var what atomic.Pointer[func()]
	judge = &mock.Server{Latency: func(*mock.Request) time.Duration {
		if calls.Add(1) == when.Load() {
			(*what.Load())()
		}
		return 5 * time.Millisecond
	}}
	return judge, calls, func(n int32, trip func()) { what.Store(&trip); when.Store(n) }
}

func TestReplicasOnPostgreSQL(t *testing.T) {
	database := storetest.Postgres(t)
	judge, calls, at := tripwire()
	j := newJob(t, serve(t, judge), "{a: {type: reference}}")
	a, b := j.serve("--store", database.URL), j.serve("--store", database.URL)

	at(60, func() { _ = a.Process.Kill() })
	if reply := a.step(1); allKept(reply) {
		t.Fatal("the killed replica answered")
	}
	reply := b.step(1)
	if repeated := calls.Load() - stepCalls; !allKept(reply) || repeated > inFlight {
		t.Errorf("%d calls were repeated for %.300s", repeated, reply)
	}
	before := calls.Load()
	if again := j.serve("--store", database.URL).step(1); again != reply || calls.Load() != before {
		t.Errorf("a new replica made %d calls for %.300s", calls.Load()-before, again)
	}

	at(before+60, database.Restart)
	if reply := b.step(2); !allKept(reply) || calls.Load() != before+stepCalls {
		t.Errorf("across a restart of the database, %d calls for %.300s", calls.Load()-before, reply)
	}
	if results, _ := j.run(0, "runs", "show", "shared", "--results", "--store", database.URL); strings.Count(results, `"kept":true`) != 2*stepCalls {
		t.Errorf("the run has %d rollouts", strings.Count(results, `"kept":true`))
	}
}

func TestServeStopsCleanly(t *testing.T) {
	judge, _, at := tripwire()
	j := newJob(t, serve(t, judge), "{a: {type: reference}}")
	orphan := j.serve()
	if orphan.stdin.Close(); orphan.Wait() != nil {
		t.Errorf("after its input closed: %v", orphan.ProcessState)
	}
	if runtime.GOOS == "windows" {
		return
	}
	r := j.serve()
	at(20, func() { _ = r.Process.Signal(syscall.SIGTERM) })
	if reply := r.step(1); !allKept(reply) || r.Wait() != nil {
		t.Errorf("after SIGTERM: %v, %.300s", r.ProcessState, reply)
	}
}
