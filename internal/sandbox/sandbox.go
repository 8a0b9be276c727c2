// Package sandbox runs code that a model wrote.
//
// A [Job] gets no network, no view of the user's files or environment, and
// limits on time, memory, output and processes; nothing of it outlives it.
// There are three back ends: bubblewrap, Landlock where user namespaces are
// forbidden, and a SandboxFusion server. docs/sandbox.md says what each leaves open.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/slots"
)

// Config holds the recipe's keys under `sandbox`.
type Config struct {
	Backend     string         `key:"backend" default:"auto" enum:"auto,bubblewrap,landlock" help:"How to confine code on this machine. With auto, the first that works."`
	URLs        []string       `key:"url" help:"A SandboxFusion server to use instead, such as http://127.0.0.1:8080, or a list of replicas."`
	APIKeyEnv   string         `key:"api_key_env" help:"The environment variable that holds a bearer token for that server."`
	Python      string         `key:"python" help:"The interpreter, whose packages code may import. Without it, ASSAY_PYTHON or python3."`
	Read        []string       `key:"read" help:"Further folders that code may read, such as a compiler's. Their bin folders join its PATH."`
	Concurrency int            `key:"concurrency" min:"1" max:"512" help:"The most programs at once. Without it, two for each core and at most 64, or 32 for a server."`
	Memory      settings.Bytes `key:"memory" default:"1GiB" help:"The most that a program's processes may hold together."`
	Output      settings.Bytes `key:"output" default:"16MiB" help:"The most that a program may write to one stream or file."`
	Processes   int            `key:"processes" default:"64" min:"2" max:"4096" help:"The most processes and threads that a program may have."`
}

// folderSize bounds a job's files, where the back end can.
const folderSize = 256 << 20

// Options connect a sandbox to the program around it.
type Options struct {
	// AllowUnconfined runs jobs with the user's own rights if no back end works.
	AllowUnconfined bool
	// Log receives news for people. It may be nil.
	Log io.Writer
}

// A backend is one way to run jobs.
type backend interface {
	// run yields as [Sandbox.Run] does. No two jobs have one slot at once.
	run(ctx context.Context, slot int, job *Job, yield func(Outcome, error) bool)
	// findings are what a user should know of it. The first describes it.
	findings() []llm.Finding
	// readable lists the paths of this machine that jobs are given to read.
	readable() []string
	close() error
}

// A candidate is a back end that may or may not work here.
type candidate struct {
	name string
	open func(context.Context) (backend, error)
}

// A Sandbox runs jobs, a few at a time. It is safe for concurrent use.
type Sandbox struct {
	*slots.Pool
	config     Config
	opts       Options
	candidates []candidate
	closed     context.Context
	stop       context.CancelFunc

	starting   sync.Mutex // guards the fields below until Start has succeeded
	backend    backend
	name       string
	passedOver []string
}

// New returns a sandbox, without looking at the machine. An error comes from [settings.Errorf].
func New(config Config, opts Options) (*Sandbox, error) {
	s := &Sandbox{config: config, opts: opts}
	c := &s.config
	switch {
	case c.Memory < 32<<20:
		return nil, settings.Errorf("memory", "%v is too little to start Python; give at least 32MiB", c.Memory)
	case c.Output > 1<<30:
		return nil, settings.Errorf("output", "%v is above the most allowed, 1GiB", c.Output)
	case len(c.URLs) > 0 && (c.Backend != "auto" || c.Python != "" || c.Read != nil):
		return nil, settings.Errorf("url", "backend, python and read concern this machine; remove them, or url")
	case len(c.URLs) > 0:
		c.Concurrency = cmp.Or(c.Concurrency, 32)
		server, err := newRemote(c, opts.Log)
		if err != nil {
			return nil, err
		}
		s.candidates = []candidate{{"sandboxfusion", func(context.Context) (backend, error) { return server, nil }}}
	default:
		// A sleeping program holds a slot but no core.
		c.Concurrency = cmp.Or(c.Concurrency, min(2*runtime.GOMAXPROCS(0), 64))
		s.candidates = localCandidates(c, opts.AllowUnconfined)
	}
	s.Pool = slots.New(c.Concurrency)
	s.closed, s.stop = context.WithCancel(context.Background())
	return s, nil
}

const unconfined = "unconfined"

// Start finds the first back end that runs a trial job. With none, its error says what to do.
func (s *Sandbox) Start(ctx context.Context) error {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.backend != nil {
		return nil
	}
	s.passedOver = nil
	for _, c := range s.candidates {
		b, err := c.open(ctx)
		if err == nil {
			err = try(ctx, b)
		}
		if fault, ok := errors.AsType[*Fault](err); ok {
			err = errors.New(fault.Detail)
		}
		if _, hopeless := errors.AsType[*setupError](err); hopeless || ctx.Err() != nil || err != nil && len(s.config.URLs) > 0 {
			return cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			s.passedOver = append(s.passedOver, c.name+": "+err.Error())
			continue
		}
		if s.backend, s.name = b, c.name; c.name == unconfined && s.opts.Log != nil {
			fmt.Fprintln(s.opts.Log, "warning: No sandbox works here, so model-written code runs with your rights.")
		}
		return nil
	}
	return fmt.Errorf("none works here, so no code was run (%s). Install bubblewrap, as with `apt install bubblewrap`; "+
		"or name a SandboxFusion server as sandbox.url; or, on a Linux machine that you can afford to lose, pass --allow-unconfined",
		strings.Join(s.passedOver, "; "))
}

// A setupError would stop any back end.
type setupError struct{ error }

// try runs a job that needs the interpreter's library, a folder and a fork.
func try(ctx context.Context, b backend) (err error) {
	const source = "import os, _struct, textwrap\nopen('f', 'w').close()\nos.fork() or os._exit(0)\nprint(input())"
	job := Job{Steps: []Step{{Program: Program{Python: source, Name: "trial.py", Stdin: "echo"}, Timeout: time.Minute}}}
	b.run(ctx, 0, &job, func(o Outcome, failure error) bool {
		if err = failure; err == nil && o.Stdout != "echo\n" {
			err = faultf("a trial program failed, %v: %s", o, prose.LastLine(o.Stderr))
		}
		return false
	})
	return err
}

// Backend names the back end in force, once Start has succeeded.
func (s *Sandbox) Backend() string {
	s.starting.Lock()
	defer s.starting.Unlock()
	return s.name
}

// Shares returns the folder through which jobs are given a file of this
// machine to read, or "". It cannot speak for a server, or for unconfined jobs.
func (s *Sandbox) Shares(ctx context.Context, file string) (folder string, err error) {
	if err := s.Start(ctx); err != nil {
		return "", err
	}
	file = resolve(file)
	for _, folder := range s.backend.readable() {
		if strings.HasPrefix(file+"/", strings.TrimSuffix(resolve(folder), "/")+"/") {
			return folder, nil
		}
	}
	return "", nil
}

// resolve returns a path from the root, without links if it exists.
func resolve(path string) string {
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path // Cleaning would misread ".." after a link.
	}
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path)
}

// Identity names the settings that can change what a job does, for the key of a cache.
func (s *Sandbox) Identity() string {
	c := &s.config
	return fmt.Sprintf("%q %q %v %v %d", cmp.Or(c.Python, os.Getenv("ASSAY_PYTHON")), c.Read, c.Memory, c.Output, c.Processes)
}

// Run yields the outcome of each step that runs. Leaving the loop ends the job.
// An error is the last thing yielded: a [*Fault] concerns this job alone, and
// any other must end the run.
func (s *Sandbox) Run(ctx context.Context, job *Job) iter.Seq2[Outcome, error] {
	return func(yield func(Outcome, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.closed, cancel)()
		if err := cmp.Or(s.closed.Err(), s.Start(ctx), job.check()); err != nil {
			yield(Outcome{}, err)
			return
		}
		slot, err := s.Acquire(ctx)
		if err != nil {
			yield(Outcome{}, err)
			return
		}
		defer s.Release(slot)
		s.backend.run(ctx, slot, job, yield)
	}
}

// Probe reports which back end is in force, and what it leaves open.
func (s *Sandbox) Probe(_ context.Context, report func(llm.Finding)) {
	for _, f := range s.backend.findings() {
		report(f)
	}
	for _, reason := range s.passedOver {
		report(llm.Finding{Name: "passed over", Detail: reason, Doubtful: true})
	}
	c := &s.config
	report(llm.Finding{Name: "limits", Detail: fmt.Sprintf("%d programs at once, each with %v of memory, %v of output and %d processes",
		c.Concurrency, c.Memory, c.Output, c.Processes)})
}

// Close ends the jobs under way, and returns when nothing is left of them.
func (s *Sandbox) Close() error {
	s.stop()
	s.Drain()
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.backend == nil {
		return nil
	}
	return s.backend.close()
}
