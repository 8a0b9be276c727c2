package llamacpp

import (
	"bufio"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestServerDiesWithAssay(t *testing.T) {
	isolate(t)
	assay := exec.CommandContext(t.Context(), must(os.Executable()), "assay", tinyModel(t))
	out := must(assay.StdoutPipe())
	if err := assay.Start(); err != nil {
		t.Fatal(err)
	}
	url := strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))
	if !answers(url) {
		t.Fatal("the server is not up")
	}
	_ = assay.Process.Kill()
	_ = assay.Wait()
	for deadline := time.Now().Add(10 * time.Second); answers(url); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server outlived kill -9")
		}
	}
}

func TestServerOutlivesTheCallersThread(t *testing.T) {
	isolate(t)
	model, started := tinyModel(t), make(chan *Server)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		started <- must(Start(t.Context(), Options{GGUF: model}))
	}()
	s := <-started
	time.Sleep(100 * time.Millisecond)
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}
