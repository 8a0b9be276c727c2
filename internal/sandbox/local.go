//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

// localCandidates lists the back ends for this machine, best first.
func localCandidates(c *Config, allowUnconfined bool) []candidate {
	var h *host
	var all []candidate
	add := func(name string, confine func(*host) (confinement, error)) {
		all = append(all, candidate{name, func(ctx context.Context) (_ backend, err error) {
			if h == nil {
				if h, err = inspect(ctx, c); err != nil {
					return nil, &setupError{err}
				}
			}
			how, err := confine(h)
			return &local{config: c, host: h, confinement: how, exposed: name == unconfined}, err
		}})
	}
	if c.Backend != "landlock" {
		add("bubblewrap", newBubblewrap)
	}
	if c.Backend != "bubblewrap" {
		add("landlock", newLandlock)
	}
	if allowUnconfined {
		add(unconfined, func(h *host) (confinement, error) { return bare{h}, nil })
	}
	return all
}

// A confinement is what differs between the back ends on this machine.
type confinement interface {
	// prepare changes the command that would start a bare supervisor, and its
	// setup. The caller closes the command's extra files, and removes the folder.
	prepare(cmd *exec.Cmd, s *setup, slot int) error
	findings() []llm.Finding
}

// local runs a supervisor for each job as a child process.
type local struct {
	confinement
	config *Config
	host   *host
	// exposed says that a step can kill its supervisor.
	exposed bool
}

func (l *local) close() error { return nil }

func (l *local) readable() []string { return l.host.readable }

func (l *local) findings() []llm.Finding {
	return append(l.confinement.findings(), llm.Finding{Name: "python", Detail: l.host.Version + " at " + l.host.Executable})
}

// bootstrap reads the compiled supervisor, of a given size, from standard input.
const bootstrap = `import marshal, os  # assay's sandbox
code = b""
while len(code) < %[1]d: code += os.read(0, %[1]d - len(code)) or os._exit(1)
exec(marshal.loads(code))`

// stopGrace is how long a supervisor may take to clean up before it is killed.
const stopGrace = 30 * time.Second

func (l *local) run(ctx context.Context, slot int, job *Job, yield func(Outcome, error) bool) {
	s := l.config.setup(job)
	cmd := exec.Command(l.host.Executable, "-s", "-B", "-c", fmt.Sprintf(bootstrap, len(l.host.Supervisor)))
	// In a session of its own it has no terminal, and misses the Ctrl-C that is ours to handle.
	cmd.Env, cmd.SysProcAttr = l.host.environment(l.config.Memory), &syscall.SysProcAttr{Setsid: true}
	var complaint bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second

	err := l.prepare(cmd, &s, slot)
	if s.Folder != "" {
		defer os.RemoveAll(s.Folder) // The supervisor does, if it gets to run.
	}
	var p *process
	if err == nil {
		p, err = start(cmd)
	}
	for _, f := range cmd.ExtraFiles {
		f.Close()
	}
	if err != nil {
		yield(Outcome{}, faultf("%v", err))
		return
	}
	defer p.stop()
	defer context.AfterFunc(ctx, p.hangUp)()

	// A write fails only if the supervisor has gone, which the next read shows.
	_, _ = p.in.Write(s.append(bytes.Clone(l.host.Supervisor), job))
	send := func(step *Step) {
		_, _ = p.in.Write(l.config.appendStep(nil, step))
		_ = p.out.SetReadDeadline(time.Now().Add(longest(step)))
	}
	_ = p.out.SetReadDeadline(time.Now().Add(5 * time.Minute))
	l.config.relay(job, bufio.NewReader(p.out), send, func(begun bool) (Outcome, error) {
		switch p.stop(); {
		case ctx.Err() != nil:
			return Outcome{}, ctx.Err()
		case l.exposed && begun && !cmd.ProcessState.Exited():
			return mutiny, nil
		case complaint.Len() > 0:
			return Outcome{}, faultf("%s", prose.LastLine(complaint.String()))
		}
		return Outcome{}, faultf("the supervisor stopped (%v)", cmd.ProcessState)
	}, yield)
}

// A process is a running supervisor.
type process struct {
	in, out *os.File
	// stop hangs up, and waits until the supervisor has gone.
	stop func()
}

// hangUp tells the supervisor to end its job. Our death would do the same.
func (p *process) hangUp() {
	p.in.Close()
	p.out.Close()
}

func start(cmd *exec.Cmd) (*process, error) {
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		in.Close()
		return nil, err
	}
	defer stdout.Close()
	p := &process{in: in, out: out}
	cmd.Stdin, cmd.Stdout = stdin, stdout
	if err := cmd.Start(); err != nil {
		p.hangUp()
		return nil, err
	}
	p.stop = sync.OnceFunc(func() {
		p.hangUp()
		defer time.AfterFunc(stopGrace, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // Its state is kept in cmd.
	})
	return p, nil
}

// bare confines nothing. Limits still hold, for a program that does not try to escape them.
type bare struct{ *host }

func (b bare) prepare(cmd *exec.Cmd, s *setup, _ int) (err error) {
	s.Tasks += systemTasks()
	return useFolder(cmd, s)
}

func (bare) findings() []llm.Finding {
	return []llm.Finding{{Name: "back end", Doubtful: true, Detail: "unconfined: code can reach your files, processes and network"}}
}

// useFolder gives a job a new temporary folder.
func useFolder(cmd *exec.Cmd, s *setup) (err error) {
	s.Folder, err = os.MkdirTemp("", "assay-job-")
	cmd.Dir, cmd.Env = s.Folder, append(cmd.Env, "HOME="+s.Folder, "TMPDIR="+s.Folder)
	return err
}
