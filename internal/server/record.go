package server

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/internal/store"
)

const retryHeader = "Idempotency-Key"

// recall gives a /v1/ call its key, and returns the lines of an earlier attempt that lacked nothing.
//
// Only the header shows that a request is a retry. The same body alone may
// come after a function or a model's weights have changed under one name.
func (s *Server) recall(c *call) [][]byte {
	if !strings.HasPrefix(c.URL.Path, "/v1/") {
		return nil
	}
	h := sha256.New()
	fmt.Fprintf(h, "%x %q %q %q\n", s.recipeHash, c.URL.Path, c.run, c.Header.Get(retryHeader))
	h.Write(c.body)
	if c.key = h.Sum(nil); s.Store == nil || c.Header.Get(retryHeader) == "" || s.storeIsDown() {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.Context(), time.Second)
	defer cancel()
	lines, err := s.Store.Recall(ctx, c.key)
	if err != nil || lines == nil {
		return nil // It can be scored again, and recording it will show any fault.
	}
	s.metrics.replays.Inc()
	return lines
}

// GPUs wait for the sake of the record up to storePatience, which covers a
// restart. If that was in vain, none waits for the next storeRest.
const storePatience, storeRest = 20 * time.Second, 30 * time.Second

func (s *Server) storeIsDown() bool {
	return time.Since(time.UnixMilli(s.storeDownAt.Load())) < storeRest
}

func (s *Server) record(c *call, r *store.Request) {
	if s.Store == nil || c.unrecorded || len(r.Rows) == 0 {
		return
	}
	if s.storeIsDown() {
		s.metrics.storeErrors.Inc()
		return
	}
	r.Run = s.Run
	r.Run.Name = c.run
	patience := max(min(storePatience, time.Until(c.deadline)), time.Second)
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	defer cancel()
	if err := s.Store.Record(ctx, r); err != nil && c.Context().Err() == nil {
		if patience == storePatience && ctx.Err() != nil {
			s.storeDownAt.Store(time.Now().UnixMilli())
		}
		s.metrics.storeErrors.Inc()
		s.Log.Error("the request was answered but not recorded", "run", c.run, "error", err)
	}
}
