package server

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/settings"
)

// transferTime bounds the sending of a request, and of its reply.
const transferTime = 5 * time.Minute

// A call is one request to a route that scores.
type call struct {
	*http.Request
	ticket
	start  time.Time
	body   []byte
	fields map[string]any
	inputs []byte // its groups, encoded for the record

	run      string
	step     any // as it was written, or nil
	deadline time.Time
	// unrecorded is `record: false`: the call leaves the run as it found it.
	unrecorded bool
	// key is the same for a retry, or nil where a request has no identity.
	key     []byte
	missing int // scores, once they are known
}

// read admits a call and parses its body.
func (s *Server) read(w http.ResponseWriter, c *call) error {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(transferTime))
	if c.ContentLength > int64(s.RequestBytes) {
		return s.tooLarge()
	}
	if err := s.readBody(c); err != nil {
		// A client that is still sending would see a broken pipe, not the refusal.
		c.body = nil
		c.release()
		_, _ = io.CopyN(io.Discard, c.Body, int64(s.RequestBytes))
		return err
	}
	_ = control.SetReadDeadline(time.Time{})

	// Nothing changes the body from here on, so the values can share its memory.
	text := strings.TrimPrefix(unsafe.String(unsafe.SliceData(c.body), len(c.body)), "\uFEFF")
	parsed, err := jsonx.Options{
		MaxDepth: s.Depth + 2, // A group lies two levels down.
		Reserve:  func(n int) error { return c.take(heldBytes, n) },
	}.Parse(text)
	switch problem, notJSON := errors.AsType[*jsonx.Error](err); {
	case notJSON && problem.TooDeep:
		return malformedf("the request is nested deeper than the limit of %d; raise --max-depth", s.Depth)
	case notJSON:
		return malformedf("the request is not JSON: %v", err)
	case err != nil:
		return err
	}
	var ok bool
	if c.fields, ok = parsed.(map[string]any); !ok {
		return malformedf(`the request is no JSON object; want one such as {"groups": […]}`)
	}
	c.deadline = c.start.Add(s.Deadline)
	return nil
}

func (s *Server) tooLarge() error {
	return refusef(http.StatusRequestEntityTooLarge, "the request is over the limit of %v; send less, or raise --max-request-bytes", settings.Bytes(s.RequestBytes))
}

// readBody takes from the admission before it allocates, also for a body of unknown length.
func (s *Server) readBody(c *call) error {
	if s.stopping.Load() {
		return errStopping
	}
	if err := c.take(requests, 1); err != nil {
		return err
	}
	for size := int(c.ContentLength); len(c.body) != size; {
		if len(c.body) == cap(c.body) {
			room := size
			if size < 0 {
				room = min(max(2*len(c.body), 4<<10), s.RequestBytes+1)
			}
			if err := c.take(heldBytes, room-len(c.body)); err != nil {
				return err
			}
			c.body = append(make([]byte, 0, room), c.body...)
		}
		n, err := c.Body.Read(c.body[len(c.body):cap(c.body)])
		switch c.body = c.body[:len(c.body)+n]; {
		case len(c.body) > s.RequestBytes:
			return s.tooLarge()
		case err == io.EOF:
			return nil
		case err != nil:
			return malformedf("the request broke off: %v", err)
		}
	}
	return nil
}

// readEnvelope reads what a /v1/ request has beside its one main field.
func (c *call) readEnvelope(main string) error {
	known := []string{main, "run", "step", "deadline", "record"}
	for _, name := range slices.Sorted(maps.Keys(c.fields)) {
		if !slices.Contains(known, name) {
			return malformedf("unknown field %.60q; %s", name, settings.Suggest(name, known))
		}
	}
	if c.step = c.fields["step"]; c.step != nil {
		if _, err := assay.ParseGroup(map[string]any{"step": c.step, "responses": []any{""}}); err != nil {
			return malformedf("%v", err)
		}
	}
	if given := c.fields["deadline"]; given != nil {
		seconds, ok := assay.Number(given)
		if !ok || !(seconds > 0) {
			return malformedf("deadline: want a number of seconds above 0")
		}
		if seconds < c.deadline.Sub(c.start).Seconds() {
			c.deadline = c.start.Add(time.Duration(seconds * float64(time.Second)))
		}
	}
	if given := c.fields["record"]; given != nil {
		record, ok := given.(bool)
		if !ok {
			return malformedf("record: want true or false")
		}
		c.unrecorded = !record
	}
	run, ok := c.fields["run"].(string)
	if !ok && c.fields["run"] != nil {
		return malformedf("run: want text")
	}
	return c.name(cmp.Or(run, c.URL.Query().Get("run")))
}

// unnamed is the run of requests that name none.
const unnamed = "served"

// name sets the run that the call belongs to.
func (c *call) name(run string) error {
	if len(run) > 200 {
		return malformedf("run: a name has at most 200 bytes")
	}
	c.run = strings.Clone(cmp.Or(run, unnamed)) // It may outlive the body.
	return nil
}
