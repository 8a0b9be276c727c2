package llm

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestTheNameIsLearntOnceTheServerHasLoaded(t *testing.T) {
	var loaded atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !loaded.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"data": [{"id": "qwen"}]}`)
	}))
	defer server.Close()
	m, err := New("judge", Config{URLs: []string{server.URL}, Outage: time.Minute}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if m.connect(impatient) == nil {
		t.Error("connected to a server that is loading")
	}
	loaded.Store(true)
	if err := m.connect(t.Context()); err != nil || m.name != "qwen" {
		t.Errorf("%q: %v", m.name, err)
	}
}
