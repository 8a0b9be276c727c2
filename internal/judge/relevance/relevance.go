// Package relevance is RAG-Match's judge (arXiv 2605.25486). It grades a
// document from 0 to 3 for a query that takes background knowledge: it condenses
// evidence, writes a frame of what the query needs, and only then reads the
// document. docs/relevance.md is its manual.
//
// The paper's teacher does both stages in one call, with the document in view.
// We make two, so that no document can shape its own frame and a query's
// documents share one. The prompts, the test for a document among its own
// evidence and the breaking of ties are ours.
package relevance

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/service"
	"github.com/assay/assay/internal/settings"
)

// Settings are the keys of the relevance reward. A row's prompt is the query,
// and its rollouts are the documents. The value is the grade over 3.
type Settings struct {
	judge.Panel
	EvidenceField string `key:"evidence_field" help:"The column that holds passages about the query, best first. Without it, evidence."`
	Search        string `key:"search" help:"The URL of a /retrieve service, which is asked for a row that has no passages."`
	Passages      int    `key:"passages" default:"5" min:"1" max:"50" help:"The most passages that a frame is made from."`
	BreakTies     bool   `key:"break_ties" default:"false" help:"Order documents of one grade by the expected grade, at a call of one token each."`
	Student       bool   `key:"student" default:"false" help:"Ask for frame and grade in one call with no evidence, as a judge is trained to give them."`

	searcher search.Searcher
}

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (assay.Scorer, error) {
	if s.Student && (s.Search != "" || s.EvidenceField != "") {
		return nil, settings.Errorf("student", "a student is shown no evidence; remove search and evidence_field")
	}
	if s.Search != "" {
		var err error
		if s.searcher, err = service.ForReward(env, s.Search); err != nil {
			return nil, err
		}
	}
	return s.Scorer(env, s.score)
}

func (s *Settings) score(ctx context.Context, j judge.Juror, g *assay.Group) ([]assay.Score, error) {
	all := func(score assay.Score) []assay.Score { return slices.Repeat([]assay.Score{score}, len(g.Rollouts)) }
	if reward.Query(g) == "" {
		return all(assay.Missing("no query", "the row has no prompt; name its column with --map prompt=COLUMN")), nil
	}
	passages, err := s.retrieve(ctx, g)
	if err != nil {
		missing, err := judge.Missing(err)
		return all(missing), err
	}

	// Documents that leave the same evidence share a frame, even where no cache would see to it.
	type sheet struct {
		document string
		evidence assay.Evidence
		frame    func() (Frame, error)
	}
	sheets, frames := make([]sheet, len(g.Rollouts)), map[string]func() (Frame, error){}
	for i := range sheets {
		document := judge.Response(&g.Rollouts[i])
		kept, withheld := apart(passages, document, s.Passages)
		key := strings.Join(kept, "\x00")
		if frames[key] == nil {
			frames[key] = sync.OnceValues(func() (Frame, error) { return frameOf(ctx, j, g, kept) })
		}
		sheets[i] = sheet{document, assay.Evidence{"passages": len(kept), "withheld": withheld}, frames[key]}
	}
	return judge.Each(ctx, g, func(ctx context.Context, i int) (assay.Score, error) {
		if sheets[i].document == "" {
			return reward.Value(0, assay.Evidence{"reason": "grade 0: the document is empty", "label": "0"}), nil
		}
		return s.grade(ctx, j, g, sheets[i].document, sheets[i].frame, sheets[i].evidence)
	})
}

// frameOf grounds on the query alone if there are no passages.
func frameOf(ctx context.Context, j judge.Juror, query *assay.Group, passages []string) (_ Frame, err error) {
	var summary string
	if len(passages) > 0 {
		if summary, err = Summarise(ctx, j, query, passages); err != nil {
			return Frame{}, err
		}
	}
	return Ground(ctx, j, query, summary)
}

// tieShare is the expected grade's part of a value. Under 1/4, it cannot lift a document past a higher grade.
const tieShare = 0.1

func (s *Settings) grade(ctx context.Context, j judge.Juror, g *assay.Group, document string, frame func() (Frame, error), evidence assay.Evidence) (_ assay.Score, err error) {
	var said Judgement
	if s.Student {
		said, err = judge.Ask[Judgement](ctx, j, studentPrompt(g, document), studentSchema(), nil)
	} else if said.Frame, err = frame(); err == nil {
		said, err = Assess(ctx, j, g, said.Frame, document)
	}
	if err != nil {
		return assay.Score{}, err
	}
	f, a := said.Frame, said.Analysis
	evidence["label"] = strconv.Itoa(said.Grade)
	evidence["reason"] = reward.Excerpt(fmt.Sprintf("grade %d: %s", said.Grade, a.Coverage))
	evidence["frame"] = assay.Evidence{
		"intent": f.Intent, "answer_type": f.AnswerType, "scope": f.Scope,
		"elements": f.Elements, "constraints": f.Constraints, "knowledge": f.Knowledge,
	}
	evidence["analysis"] = assay.Evidence{"intent": a.Intent, "entities": a.Entities, "coverage": a.Coverage, "density": a.Density}
	value := float64(said.Grade)
	if s.BreakTies {
		expected, err := expectedGrade(ctx, j, framed(g, f, document).Data("analysis", encode(a)))
		if err != nil {
			return assay.Score{}, err
		}
		if expected != nil {
			evidence["expected"], value = *expected, value+tieShare*(*expected-value)
		}
	}
	return reward.Value(value/maxGrade, evidence), nil
}

// expectedGrade returns Σ k·p(k) over the first token, or nil if the server
// gives no probabilities or the model was more likely to say something else.
func expectedGrade(ctx context.Context, j judge.Juror, p judge.Prompt) (*float64, error) {
	labels := judge.Labels{"0", "1", "2", "3"}
	request := labels.Request(j, p.Say("Which grade does this document get: 0, 1, 2 or 3?"), "grade", "document")
	return llm.Ask(ctx, j.Model, request, func(reply *llm.Reply) (expected *float64, _ error) {
		if b, err := labels.Read(reply); err == nil && !b.Coarse {
			expected = new(b.Expected())
		}
		return expected, nil
	})
}
