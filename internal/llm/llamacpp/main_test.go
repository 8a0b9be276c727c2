package llamacpp

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for llama-server, and for assay.
func TestMain(m *testing.M) {
	switch {
	case slices.Contains(os.Args, "--model"):
		fakeServer()
	case len(os.Args) == 3 && os.Args[1] == "assay":
		s, err := Start(context.Background(), Options{GGUF: os.Args[2]})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(s.URL)
		time.Sleep(time.Minute)
	default:
		m.Run()
	}
}

// A launch is how the fake server was started, which it tells at /v1.
type launch struct{ Args, Env []string }

func fakeServer() {
	if slices.Contains(os.Args, "--crash") {
		log.Fatal(strings.Repeat("loading a tensor\n", 1000), "unknown model architecture")
	}
	time.AfterFunc(time.Minute, func() { os.Exit(1) })
	http.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) {
		if slices.Contains(os.Args, "--load-forever") {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	http.HandleFunc("/v1", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(launch{os.Args[1:], os.Environ()})
	})
	http.HandleFunc("/v1/crash", func(http.ResponseWriter, *http.Request) { log.Fatal("out of memory") })
	value := func(flag string) string { return os.Args[slices.Index(os.Args, flag)+1] }
	log.Fatal(http.ListenAndServe(net.JoinHostPort(value("--host"), value("--port")), nil))
}

// isolate gives the test a cache folder of its own, the fake server, and no Hub.
func isolate(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, dir)
	}
	t.Setenv("ASSAY_LLAMA_SERVER", must(os.Executable()))
	t.Setenv("HF_ENDPOINT", "none")
	t.Setenv("HF_TOKEN", "")
}

func writeFile(t *testing.T, path, contents string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(contents), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func tinyModel(t *testing.T) string {
	t.Helper()
	return writeFile(t, filepath.Join(t.TempDir(), "tiny.gguf"), "GGUF weights")
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error = %v, want one with %q", err, text)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
