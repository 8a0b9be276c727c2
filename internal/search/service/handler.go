package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/slots"
)

const route = "/retrieve"

// MaxTopK is the most passages that one query may ask for.
const MaxTopK = 1000

// The other limits. A trainer sends a whole step's queries in one request.
const (
	maxRequestBytes = 16 << 20
	maxQueries      = 16384
	maxHits         = 100_000 // queries times topk
	// A policy can write a query of any length, and must not cost the others
	// in its batch their results, so a longer one is cut and not refused.
	maxQueryBytes = 8 << 10

	// Requests wait their turn, since Search-R1's client does not retry.
	maxWaiting   = 4096
	maxWorking   = 16
	maxSearches  = 16 // at once, for each request at work
	transferTime = time.Minute
)

type handler struct {
	searcher search.Searcher
	topK     int
	log      *slog.Logger
	waiting  atomic.Int64
	working  chan struct{}
}

// Handler serves /retrieve and /healthz to anyone; the caller decides who
// reaches it. A request that does not say how many passages it wants gets topK.
func Handler(searcher search.Searcher, topK int, log *slog.Logger) http.Handler {
	return &handler{searcher: searcher, topK: topK, log: log, working: make(chan struct{}, maxWorking)}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/healthz":
		respond(w, http.StatusOK, map[string]any{"ok": true})
	case r.URL.Path != route:
		h.refuse(w, http.StatusNotFound, errors.New("there is no such route; POST to "+route))
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		h.refuse(w, http.StatusMethodNotAllowed, errors.New(route+" takes POST"))
	default:
		h.admit(w, r)
	}
}

// admit reads no body until its turn has come, which bounds the memory in use.
func (h *handler) admit(w http.ResponseWriter, r *http.Request) {
	defer h.waiting.Add(-1)
	if h.waiting.Add(1) > maxWaiting {
		w.Header().Set("Retry-After", "1")
		h.refuse(w, http.StatusTooManyRequests, fmt.Errorf("%s are waiting; send fewer at once", prose.Count(maxWaiting, "request")))
		return
	}
	select {
	case h.working <- struct{}{}:
		defer func() { <-h.working }()
		h.retrieve(w, r)
	case <-r.Context().Done():
	}
}

func (h *handler) retrieve(w http.ResponseWriter, r *http.Request) {
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(transferTime))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		h.refuse(w, http.StatusRequestEntityTooLarge, fmt.Errorf("a request may have %d MiB; send fewer queries", maxRequestBytes>>20))
		return
	}
	var q request
	if err == nil {
		_ = connection.SetReadDeadline(time.Time{})
		q, err = readRequest(string(body), h.topK)
	}
	if err != nil {
		h.refuse(w, http.StatusBadRequest, err)
		return
	}
	switch result, err := h.search(r.Context(), q); {
	case r.Context().Err() != nil:
	case err != nil:
		h.refuse(w, http.StatusInternalServerError, err)
	default:
		respond(w, http.StatusOK, map[string]any{"result": result})
	}
}

// search answers every query or none: an empty list would say that nothing matched.
func (h *handler) search(ctx context.Context, q request) ([]any, error) {
	return slots.Bounded(ctx, len(q.queries), maxSearches, func(ctx context.Context, i int) (any, error) {
		hits, err := h.searcher.Search(ctx, q.queries[i], q.topK)
		if err != nil {
			return nil, fmt.Errorf("queries[%d]: %w", i, err)
		}
		items := make([]any, len(hits))
		for j, hit := range hits {
			if items[j] = documentOf(hit.Passage); q.scores {
				items[j] = map[string]any{"document": items[j], "score": hit.Score}
			}
		}
		return items, nil
	})
}

func (h *handler) refuse(w http.ResponseWriter, status int, err error) {
	h.log.Warn("request failed", "status", status, "error", err)
	respond(w, status, map[string]any{"error": err.Error()})
}

func respond(w http.ResponseWriter, status int, body map[string]any) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTime))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(jsonx.Append(nil, body), '\n')) // If the client has gone, there is nobody to tell.
}

type request struct {
	queries []string
	topK    int
	scores  bool
}

// readRequest ignores other fields, and takes a topk of 0 or null as absent, as Search-R1 does.
func readRequest(body string, topK int) (request, error) {
	q := request{topK: topK}
	parsed, err := jsonx.Parse(body)
	if err != nil {
		return q, fmt.Errorf("the body is not JSON: %w", err)
	}
	fields, _ := parsed.(map[string]any)
	queries, ok := fields["queries"].([]any)
	if !ok {
		return q, errors.New(`queries: want a list, as in {"queries": ["who wrote Emma"], "topk": 3}`)
	}
	if v := fields["topk"]; v != nil {
		k, ok := assay.Number(v)
		if !ok || k != math.Trunc(k) || k < 0 || k > MaxTopK {
			return q, fmt.Errorf("topk: want a whole number from 1 to %d", MaxTopK)
		} else if k > 0 {
			q.topK = int(k)
		}
	}
	if q.scores, ok = fields["return_scores"].(bool); !ok && fields["return_scores"] != nil {
		return q, errors.New("return_scores: want true or false")
	}
	if most := min(maxQueries, maxHits/q.topK); len(queries) > most {
		return q, fmt.Errorf("queries: there are %d, and at a topk of %d a request may have %d; send them in parts", len(queries), q.topK, most)
	}
	for i, v := range queries {
		query, ok := v.(string)
		if !ok {
			return q, fmt.Errorf("queries[%d]: want a string", i)
		}
		q.queries = append(q.queries, prose.Start(query, maxQueryBytes))
	}
	return q, nil
}
