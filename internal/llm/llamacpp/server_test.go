package llamacpp

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func answers(url string) bool {
	resp, err := http.Get(url)
	return err == nil && resp.Body.Close() == nil
}

func TestStartAndClose(t *testing.T) {
	isolate(t)
	t.Setenv("LLAMA_ARG_CHAT_TEMPLATE", "chatml")
	ctx, cancel := context.WithCancel(t.Context())
	s := must(Start(ctx, Options{GGUF: tinyModel(t), Slots: 3, Context: 512, Args: []string{"-t", "1"}}))
	defer s.Close()
	cancel() // bounds only the start

	resp := must(http.Get(s.URL))
	defer resp.Body.Close()
	var got launch
	if err := json.NewDecoder(resp.Body).Decode(&got); err != nil {
		t.Fatal(err)
	}
	args := strings.Join(got.Args, " ")
	if !strings.Contains(args, "--host 127.0.0.1") || !strings.HasSuffix(args, "--parallel 3 --ctx-size 1536 -t 1") {
		t.Errorf("arguments = %s", args)
	}
	if strings.Contains(args, s.Key) || !slices.Contains(got.Env, "LLAMA_API_KEY="+s.Key) {
		t.Error("the key must be in the environment, and only there")
	}
	if slices.Contains(got.Env, "LLAMA_ARG_CHAT_TEMPLATE=chatml") {
		t.Error("a flag came in through the environment")
	}
	if err := errors.Join(s.Close(), s.Close()); err != nil || answers(s.URL) {
		t.Errorf("Close = %v, still answering: %v", err, answers(s.URL))
	}
}

func TestARerankersBatchHoldsItsContext(t *testing.T) {
	for _, flag := range []string{"--rerank", "--reranking"} {
		args := strings.Join(arguments(Options{Slots: 2, Context: 1024, Args: []string{flag}}, "m.gguf", new(net.TCPAddr)), " ")
		if !strings.HasSuffix(args, "--batch-size 1024 --ubatch-size 1024 "+flag) {
			t.Errorf("arguments = %s", args)
		}
	}
}

func TestStartFails(t *testing.T) {
	isolate(t)
	for _, tt := range []struct{ arg, want string }{
		{"--crash", "loading a tensor\nunknown model architecture"},
		{"--port=80", "assay decides llama-server's --port"},
		{"--api_key", "assay decides"},
	} {
		_, err := Start(t.Context(), Options{GGUF: tinyModel(t), Args: []string{tt.arg}})
		wantError(t, err, tt.want)
		if len(err.Error()) > 500 {
			t.Errorf("%s: the error is %d bytes long", tt.arg, len(err.Error()))
		}
	}
}

func TestStartGivesUpWithItsContext(t *testing.T) {
	isolate(t)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := Start(ctx, Options{GGUF: tinyModel(t), Args: []string{"--load-forever"}})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v", err)
	}
}

func TestCloseReportsACrash(t *testing.T) {
	isolate(t)
	s := must(Start(t.Context(), Options{GGUF: tinyModel(t)}))
	answers(s.URL + "/crash")
	<-s.process.done
	wantError(t, s.Close(), "out of memory")
}

func TestMissingBinaryIsReportedBeforeDownloading(t *testing.T) {
	hub := newHub(t)
	t.Setenv("PATH", t.TempDir())
	for binary, want := range map[string]string{"": "brew install llama.cpp", "absent": "ASSAY_LLAMA_SERVER must be"} {
		t.Setenv("ASSAY_LLAMA_SERVER", binary)
		_, err := Start(t.Context(), Options{GGUF: hubModel})
		wantError(t, err, want)
	}
	if len(hub.ranges) > 0 {
		t.Error("the model was downloaded")
	}
}
