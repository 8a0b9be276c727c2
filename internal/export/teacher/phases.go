package teacher

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/relevance"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

const (
	phase1File = "phase1.jsonl"
	phase2File = "phase2.jsonl"
	phase3File = "phase3.jsonl"
)

// Grounding says where [Phases] finds evidence, and who writes rationales.
type Grounding struct {
	// Searcher, if not nil, is asked for a row that has no passages of its own.
	Searcher search.Searcher
	Passages int
	// Student, if not nil, writes the third phase's rationales in the teacher's place.
	Student *judge.Juror
}

// Phases plans RAG-Match's three sets (arXiv 2605.25486):
//
//  1. from a query alone, the summary that the teacher made of its evidence;
//  2. from a query and a document, the teacher's frame, analysis and grade;
//  3. a rationale for the true grade, preferred to one for a grade next to it.
//
// The paper keeps all of the second set, and we only what no label contradicts.
// The sides of a pair share their frame, so that they differ only in the grading.
func Phases(set *eval.Set, g *Grounding) (*Plan, error) {
	plan := newPlan(set, phase1File, phase2File, phase3File)
	items, err := plan.report.items(set, []string{"0", "1", "2", "3"})
	plan.run = func(ctx context.Context, s *session) error {
		p := &phases{session: s, Grounding: g, evidence: map[*eval.Case]func(string) []string{}}
		if err := p.summarise(ctx, items); err != nil {
			return err
		}
		framed, err := p.assess(ctx, slices.DeleteFunc(items, func(it item) bool { return p.evidence[it.Case] == nil }))
		if err != nil {
			return err
		}
		return p.contrast(ctx, framed)
	}
	return plan, err
}

type phases struct {
	*session
	*Grounding
	// evidence gives a case's passages apart from a document. A case whose search failed has none.
	evidence  map[*eval.Case]func(document string) []string
	summaries shared[string]
	frames    shared[relevance.Frame]
}

// shared makes a call once for all that need it, even where no cache would see to that.
type shared[T any] struct{ calls sync.Map }

func (s *shared[T]) do(o origin, passages []string, call func() (T, error)) (T, error) {
	once, _ := s.calls.LoadOrStore(fmt.Sprintf("%q %q", o.question(), passages), sync.OnceValues(call))
	return once.(func() (T, error))()
}

func (p *phases) summary(ctx context.Context, o origin, passages []string) (string, error) {
	if len(passages) == 0 {
		return "", nil
	}
	return p.summaries.do(o, passages, func() (string, error) { return relevance.Summarise(ctx, p.Juror, o.Group, passages) })
}

// summarise is the first phase. A query without evidence has no row in it.
func (p *phases) summarise(ctx context.Context, items []item) error {
	var cases, queries []origin
	for i, it := range items {
		if i == 0 || it.Case != items[i-1].Case {
			cases = append(cases, origin{it.Case, it.id[:strings.LastIndexByte(it.id, '/')]})
		}
	}
	seen, bare := map[string]bool{}, map[string]bool{}
	err := each(ctx, p.session, "Finding evidence", cases, func(ctx context.Context, o origin) (func(string) []string, error) {
		return relevance.Evidence(ctx, o.Group, p.Searcher, p.Passages)
	}, func(o origin, apart func(string) []string) {
		p.evidence[o.Case] = apart
		if query := o.question(); len(apart("")) == 0 {
			bare[query] = true
		} else if !seen[query] {
			seen[query], queries = true, append(queries, o)
		}
	})
	if err != nil {
		return err
	}
	if len(bare) > 0 {
		p.notef("found no evidence for %s, whose frames rest on the query alone; give --search, or passages in a column named evidence", prose.Count(len(bare), "prompt"))
	}
	return each(ctx, p.session, "Summarising evidence", queries, func(ctx context.Context, o origin) (string, error) {
		return p.summary(ctx, o, p.evidence[o.Case](""))
	}, func(o origin, summary string) {
		p.demonstrate(phase1File, o.id, p.Juror.Request(relevance.SummaryPrompt(o.Group, nil), nil), summary)
	})
}

// A framedItem has a label, and the frame of its query.
type framedItem struct {
	item
	grade int
	frame relevance.Frame
}

// assess is the second phase. It returns the labelled items, whether or not the teacher agreed.
func (p *phases) assess(ctx context.Context, items []item) (framed []framedItem, _ error) {
	unchecked := 0
	err := each(ctx, p.session, "Grading documents", items, func(ctx context.Context, it item) (relevance.Judgement, error) {
		passages := p.evidence[it.Case](it.text)
		frame, err := p.frames.do(it.origin, passages, func() (relevance.Frame, error) {
			summary, err := p.summary(ctx, it.origin, passages)
			if err != nil {
				return relevance.Frame{}, err
			}
			return relevance.Ground(ctx, p.Juror, it.Group, summary)
		})
		if err != nil {
			return relevance.Judgement{}, err
		}
		return relevance.Assess(ctx, p.Juror, it.Group, frame, it.text)
	}, func(it item, said relevance.Judgement) {
		if grade, err := strconv.Atoi(it.gold); err != nil {
			unchecked++
		} else if framed = append(framed, framedItem{it, grade, said.Frame}); said.Grade != grade {
			p.LeftOut[teacherWrong]++
			return
		}
		p.demonstrate(phase2File, it.id, relevance.StudentRequest(it.Group, it.text), said.String())
	})
	if unchecked > 0 {
		p.notef("%s has %s that no label checked", phase2File, prose.Count(unchecked, "row"))
	}
	return framed, err
}

// contrast is the third phase.
func (p *phases) contrast(ctx context.Context, items []framedItem) error {
	writer := p.Juror
	if p.Student != nil {
		writer = *p.Student
	}
	return each(ctx, p.session, "Writing rationales", items, func(ctx context.Context, it framedItem) ([]relevance.Judgement, error) {
		wrong := relevance.Neighbours(it.grade)
		grades := []int{it.grade, wrong[int(p.lot("neighbour", it.question(), it.text)[0])%len(wrong)]}
		return judge.Every(ctx, len(grades), func(ctx context.Context, i int) (relevance.Judgement, error) {
			return relevance.Justify(ctx, writer, it.Group, it.frame, it.text, grades[i])
		})
	}, func(it framedItem, sides []relevance.Judgement) {
		p.write(phase3File, export.Pair{
			ID: it.id, Prompt: turns(relevance.StudentRequest(it.Group, it.text)),
			Chosen: export.Said(sides[0].String()), Rejected: export.Said(sides[1].String()),
		})
	})
}
