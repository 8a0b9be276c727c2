package llm

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// counted serves a handler, and counts the connections made to it.
func counted(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *atomic.Int32) {
	t.Helper()
	connections := new(atomic.Int32)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server, connections
}

func roundTrip(ctx context.Context, via *transport, url, body string) (int, string, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	response, err := via.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return response.StatusCode, string(reply), err
}

func TestTransportKeepsOnlySoundConnections(t *testing.T) {
	for name, c := range map[string]struct {
		before      func(http.ResponseWriter)
		between     func(*httptest.Server, *transport)
		connections int32
	}{
		"plain":              {connections: 1},
		"chunked":            {before: func(w http.ResponseWriter) { w.(http.Flusher).Flush() }, connections: 1},
		"early hints":        {before: func(w http.ResponseWriter) { w.WriteHeader(http.StatusEarlyHints) }, connections: 1},
		"told to close":      {before: func(w http.ResponseWriter) { w.Header().Set("Connection", "close") }, connections: 3},
		"closed while idle":  {between: func(s *httptest.Server, _ *transport) { s.CloseClientConnections(); time.Sleep(20 * time.Millisecond) }, connections: 3},
		"dropped by our end": {between: func(_ *httptest.Server, via *transport) { via.CloseIdleConnections() }, connections: 3},
	} {
		t.Run(name, func(t *testing.T) {
			server, connections := counted(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if c.before != nil {
					c.before(w)
				}
				_, _ = w.Write(body)
			})
			via := newTransport(1)
			defer via.CloseIdleConnections()
			for _, body := range []string{"", "short", strings.Repeat("long", 1<<19)} {
				if status, reply, err := roundTrip(t.Context(), via, server.URL, body); err != nil || status != http.StatusOK || reply != body {
					t.Fatalf("%d bytes came back as %d, with status %d and error %v", len(body), len(reply), status, err)
				}
				if c.between != nil {
					c.between(server, via)
				}
			}
			if got := connections.Load(); got != c.connections {
				t.Errorf("%d connections, want %d", got, c.connections)
			}
		})
	}
}

func TestTransportHearsAnEarlyRefusal(t *testing.T) {
	server, _ := counted(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
	if status, _, err := roundTrip(t.Context(), newTransport(1), server.URL, strings.Repeat("x", 32<<20)); status != http.StatusRequestEntityTooLarge {
		t.Errorf("status %d, error %v", status, err)
	}
}

func TestTransportKeepsADeadline(t *testing.T) {
	server, _ := counted(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	})
	for _, stallIn := range []string{"/header", "/body"} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		if _, _, err := roundTrip(ctx, newTransport(1), server.URL+stallIn, ""); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: error %v, want the deadline", stallIn, err)
		}
		cancel()
	}
}
