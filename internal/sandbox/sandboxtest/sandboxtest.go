// Package sandboxtest starts sandboxes for tests.
package sandboxtest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/settings"
)

// Confining are the back ends that isolate a job on this machine.
var Confining = []string{"bubblewrap", "landlock"}

// Remote stands for a back end at a stand-in for SandboxFusion. It isolates
// nothing, so give it only programs that would do no harm.
const Remote = "remote"

// Start returns a running sandbox, with further keys such as "memory: 64MiB".
// It skips the test if the back end does not work here.
func Start(t testing.TB, backend, keys string) *sandbox.Sandbox {
	t.Helper()
	where := "backend: " + backend
	if backend == Remote {
		where = "url: " + fusion(t)
	}
	var config sandbox.Config
	node, err := settings.Parse([]byte("{" + where + ", " + keys + "}"))
	if err == nil {
		err = node.Decode(&config)
	}
	if err != nil {
		t.Fatal(err)
	}
	box, err := sandbox.New(config, sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	if err := box.Start(t.Context()); err != nil && backend == Remote {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("sandbox: ", err)
	}
	return box
}

// fusion returns the URL of a server that answers /run_code for Python as SandboxFusion does.
func fusion(t testing.TB) string {
	t.Helper()
	python, err := exec.LookPath(sandbox.Interpreter(""))
	if err != nil || runtime.GOOS != "linux" {
		t.Skip("the stand-in for SandboxFusion needs Linux and python3")
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /run_code", func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Code, Language string
			Files          map[string][]byte
			Fetch          []string `json:"fetch_files"`
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Language != "python" {
			http.Error(w, "bad request", http.StatusUnprocessableEntity)
			return
		}
		dir := t.TempDir()
		request.Files["code.py"] = []byte(request.Code)
		for name, data := range request.Files {
			if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
				t.Error(err)
			}
		}
		var stderr bytes.Buffer
		cmd := exec.Command(python, "code.py")
		cmd.Dir, cmd.Stderr = dir, &stderr
		status, files := "Success", map[string][]byte{}
		if cmd.Run() != nil {
			status = "Failed"
		}
		for _, name := range request.Fetch {
			files[name], _ = os.ReadFile(filepath.Join(dir, name))
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"status": status, "message": "", "files": files, "run_result": map[string]any{
			"status": "Finished", "return_code": cmd.ProcessState.ExitCode(), "stdout": "", "stderr": stderr.String(),
		}})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}
