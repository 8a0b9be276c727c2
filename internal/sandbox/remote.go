package sandbox

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

// remote has a SandboxFusion server run the supervisor, a whole job at a time.
// Limits and verdicts are thus the same as here; isolation is the server's.
type remote struct {
	config *Config
	client *llm.Model
}

// remoteTimeout bounds a job on the server.
const remoteTimeout = 30 * time.Minute

func newRemote(c *Config, log io.Writer) (*remote, error) {
	service := llm.Service{
		APIKeyEnv: c.APIKeyEnv, Concurrency: c.Concurrency, Cache: "off",
		Timeout: remoteTimeout + time.Minute, Outage: 2 * time.Minute, MaxFailureRate: 0.5,
	}
	for _, u := range c.URLs {
		service.URLs = append(service.URLs, strings.TrimSuffix(strings.TrimRight(u, "/"), "/run_code")+"/run_code")
	}
	client, err := llm.NewService("SandboxFusion", service, llm.Options{Log: log})
	return &remote{c, client}, err
}

// launcher gives the supervisor files for pipes, since the server cuts off long
// output. The job's file holds the tests, and is gone before any step runs.
const launcher = `import os, tempfile
source = open("supervisor.txt").read()
os.dup2(os.open("job", os.O_RDONLY), 0)
os.dup2(os.open("report", os.O_WRONLY | os.O_CREAT), 1)
os.closerange(3, 64)
os.unlink("job")
os.chdir(tempfile.mkdtemp(dir="."))
os.environ.update(PYTHONHASHSEED="0", PYTHONUTF8="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.execv(os.sys.executable, [os.sys.executable, "-B", "-c", source])
`

// longest returns the time after which a step's supervisor must be stuck.
func longest(step *Step) time.Duration { return 40*step.Timeout + time.Minute }

// An answer is what the server made of a job.
type answer struct {
	report    []byte
	complaint string
	// failed says that the supervisor gave up by itself, and late that the server stopped it.
	failed, late bool
}

func (r *remote) run(ctx context.Context, _ int, job *Job, yield func(Outcome, error) bool) {
	s := r.config.setup(job)
	s.Tasks += 1 << 14 // The server's user has processes that we cannot count.
	frames, allowed := s.append(nil, job), time.Duration(0)
	for i := range job.Steps {
		frames, allowed = r.config.appendStep(frames, &job.Steps[i]), allowed+longest(&job.Steps[i])
	}
	encode := base64.StdEncoding.EncodeToString
	a, err := llm.Post(ctx, r.client, "", map[string]any{
		"language": "python", "code": launcher, "run_timeout": min(allowed, remoteTimeout).Seconds(),
		"files":       map[string]any{"job": encode(frames), "supervisor.txt": encode([]byte(supervisor))},
		"fetch_files": []any{"report"},
	}, readAnswer)
	if failure, ok := errors.AsType[*llm.Failure](err); ok {
		err = faultf("%v", failure)
	}
	if err != nil {
		yield(Outcome{}, err)
		return
	}
	r.config.relay(job, bytes.NewReader(a.report), func(*Step) {}, func(bool) (Outcome, error) {
		switch {
		case a.late:
			return Outcome{}, faultf("the server stopped the job for its length")
		case a.failed:
			return Outcome{}, faultf("on the server: %s", a.complaint)
		}
		return mutiny, nil
	}, yield)
}

func readAnswer(response any) (a answer, err error) {
	object, _ := response.(map[string]any)
	result, _ := object["run_result"].(map[string]any)
	if object["status"] == "SandboxError" || result == nil {
		// Its message quotes the launcher first.
		return a, fmt.Errorf("the server ran nothing: %s", prose.Shorten(prose.LastLine(fmt.Sprint(object["message"])), 200))
	}
	files, _ := object["files"].(map[string]any)
	report, _ := files["report"].(string)
	complaint, _ := result["stderr"].(string)
	a.complaint, a.late = prose.LastLine(complaint), result["status"] != "Finished"
	a.failed = fmt.Sprint(result["return_code"]) == "1"
	a.report, err = base64.StdEncoding.DecodeString(report)
	return a, err
}

func (*remote) findings() []llm.Finding {
	return []llm.Finding{{Name: "back end", Detail: "SandboxFusion, whose own isolation decides what code can reach"}}
}

func (*remote) readable() []string { return nil }

func (r *remote) close() error { return r.client.Close() }
