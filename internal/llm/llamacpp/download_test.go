package llamacpp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	hubModel = "hf://owner/repo@v1/q8/model.gguf"
	token    = "hf_secret"
)

var weights = "GGUF" + strings.Repeat("0123456789", 1000)

// A fakeHub redirects to storage on another port, as the Hub does for large files.
type fakeHub struct {
	*httptest.Server
	contents string
	status   int                // if set, the Hub's only answer
	faults   []http.HandlerFunc // what storage does first, once each

	mu     sync.Mutex
	ranges []string // of the requests that reached storage
}

func newHub(t *testing.T) *fakeHub {
	t.Helper()
	isolate(t)
	h := &fakeHub{contents: weights}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached storage")
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.ranges = append(h.ranges, r.Header.Get("Range")); len(h.ranges) <= len(h.faults) {
			h.faults[len(h.ranges)-1](w, r)
			return
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(h.contents))
	}))
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch auth := r.Header.Get("Authorization"); {
		case h.status != 0:
			http.Error(w, auth, h.status)
		case auth != "Bearer "+token || !strings.HasPrefix(r.URL.Path, "/owner/repo/resolve/v1/q8/model"):
			http.NotFound(w, r)
		default:
			w.Header().Set("X-Linked-Size", fmt.Sprint(len(h.contents)))
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(h.contents))))
			http.Redirect(w, r, storage.URL+"?signature="+token, http.StatusFound)
		}
	}))
	t.Cleanup(storage.Close)
	t.Cleanup(h.Close)
	t.Setenv("HF_ENDPOINT", h.URL+"/")
	t.Setenv("HF_TOKEN", token)
	return h
}

func send(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

func cutShort(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(weights)))
	fmt.Fprint(w, weights[:1000])
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func wantDownload(t *testing.T, contents string) {
	t.Helper()
	path, err := obtain(t.Context(), hubModel, io.Discard)
	if got, _ := os.ReadFile(path); string(got) != contents {
		t.Errorf("got %d bytes that are not the model, and error %v", len(got), err)
	}
	if left, _ := filepath.Glob(path + ".partial*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func wantFailure(t *testing.T, text string) {
	t.Helper()
	_, err := obtain(t.Context(), hubModel, io.Discard)
	wantError(t, err, text)
	if strings.Contains(err.Error(), token) {
		t.Errorf("the error holds a secret: %v", err)
	}
	if exists(must(cachePath("models/owner/repo/v1/q8/model.gguf"))) {
		t.Error("a failed download has the final name")
	}
}

func TestDownloadsOnceThenWorksOffline(t *testing.T) {
	hub := newHub(t)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { wantDownload(t, weights) })
	}
	wg.Wait()
	if len(hub.ranges) != 1 {
		t.Errorf("downloaded %d times", len(hub.ranges))
	}
	hub.Close()
	wantDownload(t, weights)
}

func TestDownloadsEveryPart(t *testing.T) {
	newHub(t)
	var log strings.Builder
	first := must(obtain(t.Context(), "owner/repo@v1/q8/model-00001-of-00002.gguf", &log))
	if !exists(filepath.Join(filepath.Dir(first), "model-00002-of-00002.gguf")) {
		t.Error("the second part is missing")
	}
	if strings.Count(log.String(), "100%") != 2 || strings.Contains(log.String(), "\r") {
		t.Errorf("log = %q", &log)
	}
}

func TestDownloadRecovers(t *testing.T) {
	type faults = []http.HandlerFunc
	for _, tt := range []struct {
		name    string
		faults  faults
		failure string // of the first run
		ranges  []string
	}{
		{"dropped connection", faults{cutShort}, "", []string{"", "bytes=1000-"}},
		{"range ignored", faults{cutShort, send(weights)}, "", []string{"", "bytes=1000-"}},
		{"outage", faults{cutShort, hangUp}, "check the network", []string{"", "bytes=1000-", "bytes=1000-"}},
		{"short", faults{send(weights[:10])}, "got 10 bytes", []string{"", ""}},
		{"corrupt", faults{send(strings.ToLower(weights))}, "SHA-256", []string{"", ""}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			hub := newHub(t)
			hub.faults = tt.faults
			if tt.failure != "" {
				wantFailure(t, tt.failure)
			}
			wantDownload(t, weights)
			if !slices.Equal(hub.ranges, tt.ranges) {
				t.Errorf("ranges = %q, want %q", hub.ranges, tt.ranges)
			}
		})
	}
}

func TestDownloadNeverSplicesVersions(t *testing.T) {
	hub := newHub(t)
	hub.faults = []http.HandlerFunc{cutShort, hangUp}
	wantFailure(t, "stopped at")
	hub.contents = strings.ReplaceAll(weights, "0", "x")
	wantDownload(t, hub.contents)
}

func TestRefusalsSayWhatToTry(t *testing.T) {
	hub := newHub(t)
	hub.contents = "<html>Sign in</html>"
	for status, want := range map[int]string{0: "not a GGUF", 401: "set HF_TOKEN", 403: "accept the terms", 404: "Files tab", 503: "later"} {
		hub.status = status
		wantFailure(t, want)
	}
}

func TestWaitingForTheLockCanBeCancelled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock := must(lock(t.Context(), path, func() {}))
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := lock(ctx, path, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}
