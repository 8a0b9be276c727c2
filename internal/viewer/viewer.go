// Package viewer shows a store's runs and reports as HTML: over HTTP, or as one
// file that works offline. Both come from the same templates, and neither has
// any script or fetches anything.
//
// No page reads a whole run. Counts and curves come from the store's tallies,
// lists from its flags, and the rest from a sample that the page labels as one.
package viewer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/assay/assay/internal/store"
)

// Routes are the patterns, for an [http.ServeMux], that cover every page.
var Routes = []string{"GET /{$}", "GET /runs/", "GET /reports/"}

// New returns the handler of the pages. With a nil store, it says that nothing is recorded.
func New(s *store.Store) http.Handler {
	site, mux := &site{store: s}, http.NewServeMux()
	handle := func(pattern string, build func(*http.Request) (page, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if s == nil {
				send(w, nil, refusef(http.StatusNotFound, "This server was started with --store none, so it records no runs."))
				return
			}
			p, err := build(r)
			send(w, p, err)
		})
	}
	handleRun := func(pattern string, build func(*http.Request, store.Run) (page, error)) {
		handle(pattern, func(r *http.Request) (page, error) {
			run, err := s.Run(r.Context(), r.PathValue("run"))
			if err != nil {
				return nil, err
			}
			return build(r, run)
		})
	}
	handle("/{$}", func(r *http.Request) (page, error) { return site.home(r.Context()) })
	handleRun("/runs/{run}", func(r *http.Request, run store.Run) (page, error) { return site.overview(r.Context(), run) })
	handleRun("/runs/{run}/groups", site.askedList)
	handleRun("/runs/{run}/groups/{seq}", site.askedGroup)
	handle("/reports/{id}", func(r *http.Request) (page, error) {
		id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64) // no report has the id 0
		return site.report(r.Context(), id)
	})
	handle("/", func(*http.Request) (page, error) { return nil, refusef(http.StatusNotFound, "There is no such page.") })
	return mux
}

// A site builds pages, and knows how they link to each other.
type site struct {
	store *store.Store
	// offline makes links into one document, and puts all of a long text in its page.
	offline bool
}

func (s *site) link(path, fragment string, args ...any) string {
	if s.offline {
		return fmt.Sprintf("#"+fragment, args...)
	}
	return fmt.Sprintf(path, args...)
}

func (s *site) runLink(run store.Run) string { return s.link("/runs/%d", "run-%d", run.ID) }
func (s *site) reportLink(id int64) string   { return s.link("/reports/%d", "report-%d", id) }

func (s *site) listLink(run store.Run, f store.Filter) string {
	return s.link("/runs/%d/groups?show=%s", "run-%d-%s", run.ID, f)
}

func (s *site) groupLink(run store.Run, seq int) string {
	return s.link("/runs/%d/groups/%d", "run-%d-group-%d", run.ID, seq)
}

// A link is an address with its words.
type link struct {
	Text, URL string
	Current   bool
}

// noTab stands for a page of a run that is neither its overview nor a list.
const noTab store.Filter = "none"

// tabs returns the links between a run's pages. The overview has no filter.
func (s *site) tabs(run store.Run, current store.Filter) []link {
	return []link{
		{"Overview", s.runLink(run), current == ""},
		{"Groups", s.listLink(run, store.AllGroups), current == store.AllGroups},
		{"Conflicted", s.listLink(run, store.ConflictedGroups), current == store.ConflictedGroups},
		{"Failed", s.listLink(run, store.FailedGroups), current == store.FailedGroups},
		{"Extreme", s.listLink(run, store.ExtremeGroups), current == store.ExtremeGroups},
	}
}

type homePage struct {
	frame
	Runs    []listed[store.Run]
	Reports []listed[store.Report]
}

// listed is a thing with the address of its page.
type listed[T any] struct {
	Item T
	URL  string
}

func (s *site) home(ctx context.Context) (page, error) {
	runs, err := s.store.Runs(ctx)
	if err != nil {
		return nil, err
	}
	reports, err := s.store.Reports(ctx)
	p := &homePage{frame: s.frame("home", "Runs")}
	for _, run := range runs {
		p.Runs = append(p.Runs, listed[store.Run]{run, s.runLink(run)})
	}
	for _, report := range reports {
		p.Reports = append(p.Reports, listed[store.Report]{report, s.reportLink(report.ID)})
	}
	return p, err
}

// A refusal is an error with its HTTP status, in words for the reader.
type refusal struct {
	status int
	error
}

func refusef(status int, format string, args ...any) error {
	return &refusal{status, fmt.Errorf(format, args...)}
}

// whole reads a parameter that counts from 0, and is 0 if it is absent.
func whole(name, written string) (int, error) {
	n, err := strconv.Atoi(written)
	if written != "" && (err != nil || n < 0) {
		return 0, refusef(http.StatusBadRequest, "%s must be a whole number, 0 or more, and is %.40q.", name, written)
	}
	return n, nil
}

type errorPage struct {
	frame
	Message string
}

func explain(err error) (int, page) {
	status, message := http.StatusInternalServerError, err.Error()
	if r, ok := errors.AsType[*refusal](err); ok {
		status = r.status
	} else if errors.Is(err, store.ErrNoRun) || errors.Is(err, store.ErrNoReport) {
		status, message = http.StatusNotFound, "The store does not hold that. It may have been pruned."
	}
	return status, &errorPage{new(site).frame("error", http.StatusText(status)), message}
}

// send writes a page, or else the error.
func send(w http.ResponseWriter, p page, err error) {
	status, h := http.StatusOK, w.Header()
	if err != nil {
		status, p = explain(err)
	}
	h.Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	var body bytes.Buffer
	if err := writeDocument(&body, p.head().Title, func() error { return writePage(&body, p) }); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	h.Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // If the reader has gone, there is nobody to tell.
}
