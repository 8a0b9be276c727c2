package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/store"
)

// A rig is a running server. It checks every reply, and every request that
// succeeds, against the OpenAPI document that the server gives.
type rig struct {
	*testing.T
	*Server
	url string

	mu       sync.Mutex
	logged   bytes.Buffer
	document any
	schemas  *jsonschema.Compiler
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.Write(p)
}

func (r *rig) logs() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.String()
}

type scorerFunc func(context.Context, *assay.Group) ([]assay.Score, error)

func (f scorerFunc) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	return f(ctx, g)
}

type options struct {
	judge  *mock.Server
	mine   scorerFunc
	adjust func(*Config)
}

func start(t *testing.T, recipe string, o options) *rig {
	t.Helper()
	db, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	if o.judge != nil {
		judge := httptest.NewServer(o.judge)
		t.Cleanup(judge.Close)
		recipe = strings.Replace(recipe, "JUDGE", `url: "`+judge.URL+`", model: m`, 1)
	}
	e, err := engine.New("test", []byte(recipe), engine.Options{Cache: db, States: db, Types: map[string]assay.Scorer{"mine": o.mine}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	r := &rig{T: t, schemas: jsonschema.NewCompiler()}
	config := Config{
		Engine: e, Store: db, Run: store.RunInfo{Recipe: e.Recipe()}, Log: slog.New(slog.NewJSONHandler(r, nil)),
		Limits: Limits{RequestBytes: 1 << 20, RowBytes: 1 << 16, Responses: 64, Depth: 20, Requests: 64, Rollouts: 1000, HeldBytes: 2 << 20, Deadline: time.Minute},
	}
	if o.adjust != nil {
		o.adjust(&config)
	}
	r.Server = New(config)
	listening := httptest.NewServer(r.Server)
	t.Cleanup(listening.Close)
	r.url = listening.URL
	response, err := http.Get(r.url + "/openapi.json")
	if err == nil {
		defer response.Body.Close()
		r.document, err = jsonschema.UnmarshalJSON(response.Body)
	}
	if err != nil || r.schemas.AddResource("api.json", r.document) != nil {
		t.Fatal("the OpenAPI document: ", err)
	}
	return r
}

// do sends "METHOD /path" with headers in pairs, and returns the reply, which must have a status.
func (r *rig) do(status int, line, body string, headers ...string) string {
	r.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, _ := http.NewRequestWithContext(r.Context(), method, r.url+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if request.Host = request.Header.Get("Host"); request.Header.Get("Chunked") != "" {
		request.ContentLength = -1
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.Error(err)
		return ""
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	reply := strings.TrimSpace(string(data))
	if response.StatusCode != status {
		r.Errorf("%s %.200s: status %d, want %d: %.500s", line, body, response.StatusCode, status, reply)
	}
	if retry := response.Header.Get("Retry-After"); (retry != "") != (status == 429 || status == 503) {
		r.Errorf("%s: status %d has Retry-After %q", line, status, retry)
	}
	operation := []string{"paths", request.URL.Path, strings.ToLower(method)}
	switch {
	case response.StatusCode != http.StatusOK:
		r.conform(reply, "components", "responses", "Error")
	case request.URL.Path != "/metrics":
		r.conform(reply, append(operation, "responses", "200")...)
	}
	// A request with a group that is rejected is not meant to be valid.
	if response.StatusCode == http.StatusOK && method == http.MethodPost && !strings.Contains(reply, `{"line":`) {
		r.conform(body, append(operation, "requestBody")...)
	}
	return reply
}

// conform validates JSON against the request body or response at a path in the document.
func (r *rig) conform(text string, path ...string) {
	r.Helper()
	node, pointer := r.document, "api.json#"
	for _, key := range path {
		node, pointer = node.(map[string]any)[key], pointer+"/"+strings.ReplaceAll(key, "/", "~1")
	}
	if ref, ok := node.(map[string]any)["$ref"].(string); ok {
		pointer = "api.json" + ref
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	schema, err := r.schemas.Compile(pointer + "/content/application~1json/schema")
	if err == nil {
		var value any
		if value, err = jsonschema.UnmarshalJSON(strings.NewReader(text)); err == nil {
			err = schema.Validate(value)
		}
	}
	if err != nil {
		r.Errorf("%.300s\ndoes not conform to %s: %v", text, pointer, err)
	}
}

func (r *rig) results(path, body string, headers ...string) []assay.Result {
	r.Helper()
	var reply struct{ Groups []assay.Result }
	if err := json.Unmarshal([]byte(r.do(200, "POST "+path, body, headers...)), &reply); err != nil {
		r.Fatal(err)
	}
	return reply.Groups
}

// has fails the test unless a text holds each part.
func (r *rig) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("no %q in %.3000s", part, text)
		}
	}
}

func (r *rig) metric(lines ...string) {
	r.Helper()
	all, _, _ := strings.Cut(r.do(200, "GET /metrics", ""), "# HELP go_")
	for _, line := range lines {
		if !strings.Contains(all, "\nassay_"+line+"\n") {
			r.Errorf("no metric %s in\n%s", line, all)
		}
	}
}

// eventually waits for a condition.
func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("never: ", what)
		}
	}
}
