// Package server is the HTTP service: one engine behind the routes that
// docs/service.md and openapi.yaml describe.
//
// A request is data and nothing else. What is run, called or read is fixed by
// the recipe before the first request arrives.
package server

import (
	"context"
	"crypto/sha256"
	_ "embed" // for the OpenAPI document
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/goccy/go-yaml"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/viewer"
)

// Config is what a server is made of.
type Config struct {
	Engine *engine.Engine
	// Store may be nil. Run describes the runs recorded in it, but for their names.
	Store *store.Store
	Run   store.RunInfo
	// NoInputs records results without their groups.
	NoInputs bool
	Log      *slog.Logger
	Access
	Limits
}

// Limits bound one request, and all that are held at once.
type Limits struct {
	RequestBytes, RowBytes, ImageBytes, Responses, Depth int
	Requests, Rollouts, HeldBytes                        int
	Deadline                                             time.Duration
}

// A Server is an [http.Handler].
type Server struct {
	Config
	mux      *http.ServeMux
	rewards  []engine.Reward
	hasGate  bool
	forwards bool // rows to other servers
	// storeDownAt is when the store last failed, in Unix milliseconds.
	storeDownAt atomic.Int64
	recipeHash  [32]byte
	admission   *admission
	metrics     *metrics
	stopping    atomic.Bool
	warned      sync.Map // of warnings without their numbers, and of rewards with causes
}

//go:embed openapi.yaml
var openAPI []byte

// New returns a server. It leaves closing the engine and the store to the caller.
func New(c Config) *Server {
	s := &Server{Config: c, mux: http.NewServeMux(), rewards: c.Engine.Rewards()}
	s.forwards = len(c.Engine.Usage()) > 0 || slices.ContainsFunc(s.rewards, func(r engine.Reward) bool { return r.Type == "http" })
	s.recipeHash = sha256.Sum256(c.Engine.Recipe())
	s.hasGate = slices.ContainsFunc(s.rewards, func(r engine.Reward) bool { return r.Gate })
	s.admission = newAdmission(c.Limits)
	s.metrics = newMetrics(s.rewards, s.admission)

	s.post("/v1/score", slog.LevelInfo, s.score)
	s.post("/v1/advantages", slog.LevelInfo, s.advantages)
	s.post("/v1/reward", slog.LevelDebug, s.reward)
	s.post("/openrlhf", slog.LevelDebug, s.openRLHF)
	s.post("/slime", slog.LevelDebug, s.slime)

	s.mux.Handle("GET /metrics", s.metrics.handler())
	s.get("/v1/recipe", func(context.Context) ([]byte, error) {
		return json.Marshal(struct {
			Estimator string          `json:"estimator"`
			Rewards   []engine.Reward `json:"rewards"`
			engine.Objectives
		}{c.Engine.Estimator(), s.rewards, c.Engine.Objectives()})
	})
	document := sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(openAPI) })
	s.get("/openapi.json", func(context.Context) ([]byte, error) { return document() })
	s.get("/healthz", func(context.Context) ([]byte, error) { return []byte(`{"ok":true}`), nil })
	s.get("/readyz", s.ready)
	pages := viewer.New(c.Store)
	for _, pattern := range viewer.Routes {
		s.mux.Handle(pattern, pages)
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		respond(w, nil, refusef(http.StatusNotFound, "there is no such route; /openapi.json lists them"))
	})
	return s
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := s.check(r); err != nil {
		s.Log.Debug("refused", "from", r.RemoteAddr, "error", err)
		// A browser asks for the token only if it is offered this scheme.
		if _, pattern := s.mux.Handler(r); s.Token != "" && slices.Contains(viewer.Routes, pattern) {
			w.Header().Set("WWW-Authenticate", `Basic realm="assay", charset="UTF-8"`)
		}
		respond(w, nil, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func (s *Server) get(path string, answer func(context.Context) ([]byte, error)) {
	s.route(http.MethodGet, path, func(w http.ResponseWriter, r *http.Request) {
		body, err := answer(r.Context())
		respond(w, body, err)
	})
}

// post adds a route that scores, whose successes are logged at a level.
func (s *Server) post(path string, level slog.Level, answer func(*call) ([]byte, error)) {
	s.route(http.MethodPost, path, func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, start: time.Now(), ticket: ticket{admission: s.admission}}
		// The reply is memory too, so the ticket is held until it has been sent.
		defer c.release()
		var body []byte
		err := s.read(w, c)
		if err == nil {
			body, err = answer(c)
		}
		if r.Context().Err() != nil {
			err = refusef(statusClientLeft, "the client left")
		}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTime))
		status, took := respond(w, body, err), time.Since(c.start)
		s.metrics.requests.WithLabelValues(path, strconv.Itoa(status)).Observe(took.Seconds())
		switch {
		case status == http.StatusTooManyRequests:
			s.warn("The server is full, and answers 429. " + err.Error())
		case err != nil:
			s.Log.Warn("request failed", "route", path, "status", status, "run", c.run, "seconds", took.Seconds(), "error", err)
		case s.Log.Enabled(r.Context(), level):
			s.Log.Log(r.Context(), level, "request", "route", path, "run", c.run, "step", c.step,
				"rollouts", c.held[rollouts], "missing", c.missing, "seconds", took.Seconds())
		}
	})
}

func (s *Server) route(method, path string, handle http.HandlerFunc) {
	s.mux.HandleFunc(method+" "+path, handle)
	s.mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Allow", method)
		respond(w, nil, refusef(http.StatusMethodNotAllowed, "%s takes %s", path, method))
	})
}

var errStopping = refusef(http.StatusServiceUnavailable, "the server is stopping")

func (s *Server) ready(ctx context.Context) ([]byte, error) {
	if s.stopping.Load() {
		return nil, errStopping
	}
	// Anyone may ask, so the details go only to the log.
	if model := s.spentModel(); model != "" {
		s.warn("The budget of the model " + model + " is spent, so the server is not ready. Restart it to spend more.")
		return nil, refusef(http.StatusServiceUnavailable, "a model's budget is spent")
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if s.Store != nil {
		if err := s.Store.Ping(ctx); err != nil {
			s.Log.Warn("not ready", "error", err)
			return nil, refusef(http.StatusServiceUnavailable, "the store does not answer, or cannot be written to")
		}
	}
	return []byte(`{"ok":true}`), nil
}

// spentModel names a model whose budget is spent, or returns "".
func (s *Server) spentModel() string {
	for _, m := range s.Engine.Usage() {
		if m.BudgetSpent {
			return m.Name
		}
	}
	return ""
}

// Serve answers requests until the context ends. It then waits for those under
// way, and cancels any that outlast the drain.
func (s *Server) Serve(ctx context.Context, listener net.Listener, drain time.Duration) error {
	return Serve(ctx, listener, s, s.Log, drain, func() {
		s.stopping.Store(true)
		s.Log.Info("stopping", "requests", s.admission.level(requests))
	})
}

// ErrStore marks an error of the engine's cache. It is answered with 503, which clients retry.
var ErrStore = errors.New("the cache is unavailable")

// unavailable marks any other failure to score that is answered with 503.
// Unlike a refusal, it leaves on_missing to apply.
type unavailable struct{ error }

// statusClientLeft is nginx's status for a request that nobody waits for.
const statusClientLeft = 499

// A refusal is an error with its HTTP status. Any other error is a 500.
type refusal struct {
	status int
	error
}

func refusef(status int, format string, args ...any) error {
	return &refusal{status, fmt.Errorf(format, args...)}
}

func malformedf(format string, args ...any) error {
	return refusef(http.StatusBadRequest, format, args...)
}

// respond writes a JSON body, or else the error, and returns the status.
func respond(w http.ResponseWriter, body []byte, err error) int {
	status, h := http.StatusOK, w.Header()
	if err != nil {
		status = http.StatusInternalServerError
		if r, ok := errors.AsType[*refusal](err); ok {
			status = r.status
		} else if _, ok := errors.AsType[unavailable](err); ok || errors.Is(err, ErrStore) {
			status = http.StatusServiceUnavailable
		}
		body, _ = json.Marshal(map[string]string{"error": err.Error()})
	}
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		h.Set("Retry-After", "1")
	case http.StatusUnauthorized:
		h.Add("WWW-Authenticate", `Bearer realm="assay"`)
	}
	body = append(body, '\n')
	h.Set("Content-Type", "application/json")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // If the client has gone, there is nobody to tell.
	return status
}

// warn logs a warning the first time that it is given, whatever its numbers.
func (s *Server) warn(text string) {
	kind := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, text)
	if _, seen := s.warned.LoadOrStore(kind, true); !seen {
		s.Log.Warn(text)
	}
}
