// Package teacher makes the data for training a small judge from a teacher's
// traces, kept where they agree with the labels. docs/export-teacher.md is its manual.
//
// [Critiques] is Writing-Zero's cold start, [Rubrics] Proxy-GRM's splits, [Phases]
// RAG-Match's, and [Traces] AFRL's. Each checks labelled data and returns a
// [Plan], having asked no model.
//
// A row's prompt is built by the code that will serve or reward the student. A
// teacher that is to be checked against a label is never shown it.
package teacher

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

// A Plan is an export that is ready to run, once.
type Plan struct {
	// Files are the names that rows will be written under.
	Files []string

	report Report
	run    func(context.Context, *session) error
}

// Options are what a plan needs to run.
type Options struct {
	// Juror is the teacher.
	Juror judge.Juror
	Seed  int64
	// Write gets each row, in an order that only the data and the seed decide.
	Write func(file string, row any) error
	// Stage announces some steps, and returns what to call after each.
	Stage func(title string, total int) (step func())
}

// A Report says what was written, and what was not.
type Report struct {
	// Rows counts those of each file.
	Rows map[string]int `json:"rows"`
	// LeftOut counts by reason what the filters refused.
	LeftOut map[string]int `json:"left_out"`
	// Missing are the calls that failed, which another run retries.
	Missing  []assay.Failure `json:"missing,omitempty"`
	Rejected []assay.Failure `json:"rejected,omitempty"`
	Notes    []string        `json:"notes,omitempty"`
}

func newPlan(set *eval.Set, files ...string) *Plan {
	p := &Plan{Files: files, report: Report{Rows: map[string]int{}, LeftOut: map[string]int{}, Rejected: set.Rejected}}
	for _, file := range files {
		p.report.Rows[file] = 0
	}
	return p
}

// Run asks the model and writes the rows.
func (p *Plan) Run(ctx context.Context, opts Options) (*Report, error) {
	s := &session{Options: opts, Report: &p.report}
	err := p.run(ctx, s)
	return s.Report, cmp.Or(err, s.unwritten)
}

func (r *Report) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// The files and the reasons that several methods share.
const (
	sftFile = "sft.jsonl"
	rlFile  = "rl.jsonl"

	teacherWrong = "the teacher is wrong"
)

// A session is a plan's run.
type session struct {
	Options
	*Report
	// unwritten is the first error from Write.
	unwritten error
}

func (s *session) write(file string, row any) {
	if s.unwritten == nil {
		s.unwritten = s.Write(file, row)
		s.Rows[file]++
	}
}

// demonstrate writes a request and its reply as a row for fine-tuning.
func (s *session) demonstrate(file, id string, request llm.Request, reply string) {
	s.write(file, export.SFT{ID: id, Prompt: turns(request), Completion: export.Said(reply)})
}

// turns cannot fail, since cases with images are left out at the start.
func turns(request llm.Request) []export.Turn {
	asked, _ := export.Asked(request)
	return asked
}

// miss counts a failed call.
func (s *session) miss(at origin, f *llm.Failure) {
	if i := slices.IndexFunc(s.Missing, func(m assay.Failure) bool { return m.Cause == f.Cause }); i >= 0 {
		s.Missing[i].Count++
		return
	}
	s.Missing = append(s.Missing, assay.Failure{Cause: f.Cause, Count: 1, First: at.Place() + ": " + f.Detail})
}

// lot returns the seed's draw for a purpose and some texts. It owes nothing to a row's place.
func (s *session) lot(purpose string, texts ...string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%d %s %q", s.Seed, purpose, texts))
}

// each is [export.Each] as a stage of the session, whose report counts the failed calls.
func each[I interface{ source() origin }, A any](ctx context.Context, s *session, title string, items []I,
	ask func(context.Context, I) (A, error), keep func(I, A),
) error {
	if len(items) == 0 {
		return nil
	}
	return export.Each(ctx, items, s.Stage(title, len(items)), ask,
		func(item I, answer A) error { keep(item, answer); return s.unwritten },
		func(item I, f *llm.Failure) { s.miss(item.source(), f) })
}
