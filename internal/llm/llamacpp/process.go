package llamacpp

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// A process is a llama-server that we started.
type process struct {
	cancel context.CancelFunc
	done   chan struct{} // closed once it is gone
	err    error         // after done: how it ended, unless by kill
}

func spawn(binary string, args, env []string) (*process, error) {
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{cancel: cancel, done: make(chan struct{})}
	var log tail
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, &log, &log
	cmd.WaitDelay = time.Second // a wrapper script's children may hold the log open
	tether(cmd)

	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, even if
		// the program goes on. So this goroutine keeps its thread until then.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		defer cancel()
		err := cmd.Start()
		if started <- err; err != nil {
			return
		}
		_ = cmd.Wait() // any exit that we did not ask for is a failure
		if ctx.Err() == nil {
			p.err = fmt.Errorf("llama-server stopped (%v); its log ends:\n%s", cmd.ProcessState, log.lines(10))
		}
	}()
	return p, <-started
}

// kill ends the process and waits for it. It holds nothing worth a graceful exit.
func (p *process) kill() {
	p.cancel()
	<-p.done
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 4 << 10
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-keep, 0):]
	return len(p), nil
}

func (t *tail) lines(n int) string {
	lines := strings.Split(strings.TrimSpace(string(*t)), "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}
