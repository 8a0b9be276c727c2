// Package mock is a scripted model server. It speaks OpenAI's protocol and can
// play each way in which real servers fail or differ.
//
// Unless a script says otherwise, it answers with an arbitrary instance of the
// request's schema, the same for the same request. That exercises a recipe
// from end to end, and says nothing about the quality of any judge.
package mock

import (
	"cmp"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Server is an [http.Handler] and an [http.RoundTripper]. Set its fields
// before it serves. The zero value answers everything at once.
type Server struct {
	// Script, if not nil, answers chat requests. It may be called concurrently.
	Script func(*Request) Reply
	// Classify, if not nil, gives the score of a scalar reward model for a text.
	// For a reranker, that is the query, a newline and the document.
	Classify func(text string) float64
	// Embed, if not nil, gives a text's embedding in place of a count of its words.
	Embed func(text string) []float64

	// Latency, if not nil, says how long a request takes.
	Latency func(*Request) time.Duration
	// Slots, if above 0, is how many requests are worked on at once. Others
	// queue or, with Reject, get status 429.
	Slots  int
	Reject bool
	// FaultRate is the share of requests that meet one of Faults, or of
	// [mixedFaults] if that is nil. The draws follow a fixed seed.
	FaultRate float64
	Faults    []Fault
	Quirks    []Quirk
	// Key, if not "", must be the bearer token.
	Key string
	// Context, if above 0, is the most prompt tokens that a request may have.
	Context int
	// Lenient answers /classify in the form of whichever server the request is for.
	Lenient bool
	// Record keeps every request for [Server.Requests].
	Record bool

	mu       sync.Mutex
	rng      *rand.Rand
	slots    chan struct{}
	requests []*Request
	stats    Stats
}

// Stats describe what a server has seen.
type Stats struct {
	Requests, Rejected int
	// Peak is the most requests worked on at once, and Busy their total time.
	Peak int
	Busy time.Duration
	// First and Last are when work began on the first request and ended on the last.
	First, Last time.Time
	working     int
}

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

// Requests returns what was recorded, in order of arrival.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// RoundTrip serves a request in the calling goroutine, with no network.
func (s *Server) RoundTrip(r *http.Request) (response *http.Response, err error) {
	defer func() {
		if cause := recover(); cause == any(http.ErrAbortHandler) {
			response, err = nil, cmp.Or(r.Context().Err(), io.ErrUnexpectedEOF)
		} else if cause != nil {
			panic(cause)
		}
	}()
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); s.Key != "" && token != s.Key {
		refuse(w, http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided: "+token)
		return
	}
	// Whatever comes before a route is accepted, as behind a gateway.
	switch r.Method + " " + path.Base(r.URL.Path) {
	case "GET models":
		respond(w, object{"data": []object{{"id": "mock", "max_model_len": s.Context}}})
	case "POST completions", "POST classify", "POST rerank", "POST embeddings":
		request, err := readRequest(r)
		if err != nil {
			refuse(w, http.StatusBadRequest, "invalid_request_error", err.Error())
			return
		}
		s.serve(w, r, request)
	default:
		refuse(w, http.StatusNotFound, "not_found", "no route "+r.URL.Path)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, request *Request) {
	fault := s.arrive(request)
	if s.refusedByQuirk(w, request) {
		return
	}
	var reply Reply
	if s.Script != nil && request.Messages != nil {
		reply = s.Script(request)
	}
	if reply.Fault = cmp.Or(reply.Fault, fault); reply.fail(w, r) || !s.work(w, r, request) {
		return
	}
	switch path.Base(r.URL.Path) {
	case "classify":
		s.classify(w, request)
	case "rerank":
		s.rerank(w, request)
	case "embeddings":
		s.embeddings(w, request)
	default:
		respond(w, s.completion(request, reply))
	}
}

// arrive records a request, and draws its fault.
func (s *Server) arrive(request *Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stats.Requests++; s.rng == nil {
		s.rng, s.slots = rand.New(rand.NewPCG(1, 1)), make(chan struct{}, s.Slots)
	}
	if s.Record {
		s.requests = append(s.requests, request)
	}
	if s.rng.Float64() >= s.FaultRate {
		return ""
	}
	faults := s.Faults
	if faults == nil {
		faults = mixedFaults
	}
	return faults[s.rng.IntN(len(faults))]
}

// work spends a request's latency in a slot. It reports false if it was rejected.
func (s *Server) work(w http.ResponseWriter, r *http.Request, request *Request) bool {
	if s.Slots > 0 {
		select {
		case s.slots <- struct{}{}:
		default:
			if s.Reject {
				s.count(func(stats *Stats) { stats.Rejected++ })
				refuse(w, http.StatusTooManyRequests, "rate_limit_exceeded", "every slot is taken")
				return false
			}
			s.slots <- struct{}{}
		}
		defer func() { <-s.slots }()
	}
	start := time.Now()
	s.count(func(stats *Stats) {
		stats.working++
		stats.Peak, stats.First = max(stats.Peak, stats.working), cmp.Or(stats.First, start)
	})
	defer s.count(func(stats *Stats) {
		stats.working--
		stats.Last = time.Now()
		stats.Busy += stats.Last.Sub(start)
	})
	if s.Latency != nil {
		select {
		case <-time.After(s.Latency(request)):
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
	}
	return true
}

func (s *Server) count(change func(*Stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.stats)
}

type object = map[string]any

func respond(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	respond(w, object{"error": object{"message": message, "type": code, "code": code}})
}
