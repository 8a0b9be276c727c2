// Package synth makes multi-hop search questions from a knowledge graph, each
// with one answer, and rewards and exports an agent's attempts at them.
//
// The four phases are QuarkMedSearch's (arXiv 2604.12867): chains from rare
// entities, hops from facts found by search, hiding, and verification by
// readers. It publishes no rules or constants, so these are ours. Templates
// stand in for a writer, and a check whose model or search is absent is skipped
// and reported. A failed call neither keeps nor drops a question.
package synth

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/slots"
)

// Options describe a run. The searcher and the models may be absent.
type Options struct {
	// Count is how many questions are started.
	Count int
	Seed  uint64
	// TopK is the passages that one search shows an agent.
	Searcher search.Searcher
	TopK     int
	// Writer replaces the templates. Checker tries without search, goes through the checklist and judges answers.
	Writer, Checker *llm.Model
	// Readers need a Checker. A lone one is asked twice.
	Readers []*llm.Model
	// Stage, if not nil, is told of each phase, and its result of each question that is through it.
	Stage func(title string, total int) (step func())
}

// Why a question is dropped.
const (
	deadEnd     = "no chain of two edges"
	ambiguous   = "several answers in the graph"
	spareClue   = "a clue is not needed"
	namesake    = "another entity's name would pass for the answer"
	duplicate   = "asked already"
	unsupported = "no passage supports a clue"
	oneSearch   = "one search finds all its evidence"
	guessed     = "answered without search"
	leaks       = "names a hidden entity"
	unfit       = "fails the checklist"
	misread     = "most readers miss the answer"
	rivalled    = "another answer fits"
)

// A Yield is what one phase made of the questions that reached it.
type Yield struct {
	Phase string `json:"phase"`
	In    int    `json:"in"`
	Kept  int    `json:"kept"`
	// Dropped counts by reason. Missing counts the questions for which a call failed.
	Dropped map[string]int `json:"dropped"`
	Missing int            `json:"missing"`
	// Skipped lists what the phase did not do.
	Skipped []string `json:"skipped,omitempty"`
}

type synthesiser struct {
	Options
	*Graph
	writer, checker   judge.Juror
	guessers, readers []judge.Juror
	confused          map[string]bool // see [Graph.namesakes]
	bundles           []string        // the evidence of each question that reached the last phase
}

// Run starts Count questions, and returns them all, kept or not, with each phase's yield.
func Run(ctx context.Context, g *Graph, o Options) ([]*Task, []Yield, error) {
	answers := g.rare()
	if len(answers) == 0 {
		return nil, nil, errors.New("no entity is in two triples")
	}
	s := newSynthesiser(g, o)
	s.confused = g.namesakes(answers)
	s.rand(0, "answers").Shuffle(len(answers), func(i, j int) { answers[i], answers[j] = answers[j], answers[i] })
	tasks := make([]*Task, o.Count)
	for i := range tasks {
		tasks[i] = &Task{root: &node{edge: edge{to: answers[i%len(answers)]}}, draw: uint64(i), Evidence: []Passage{}}
	}
	yields, err := s.run(ctx, tasks, s.start)
	return tasks, yields, err
}

func newSynthesiser(g *Graph, o Options) *synthesiser {
	s := &synthesiser{Options: o, Graph: g}
	if o.Writer != nil {
		s.writer = judge.Sole(o.Writer)
	}
	if o.Checker != nil {
		s.guessers = jurors(o.Checker, guesses)
		s.checker = s.guessers[0]
	}
	for _, m := range o.Readers {
		s.readers = append(s.readers, jurors(m, max(1, 3-len(o.Readers)))...)
	}
	return s
}

// jurors returns votes of one model, the first greedy and the rest sampled.
func jurors(m *llm.Model, votes int) []judge.Juror {
	panel := judge.Panel{Votes: votes, MaxTokens: 2048}
	return panel.Of(m)
}

func (s *synthesiser) rand(draw uint64, purpose string) *rand.Rand {
	return rand.New(rand.NewPCG(s.Seed, hash(fmt.Sprint(purpose, " ", draw))))
}

// A step is one phase's work on one question.
type step func(context.Context, *Task) error

func (s *synthesiser) run(ctx context.Context, tasks []*Task, start step) (yields []Yield, _ error) {
	phases := []struct {
		name    string
		step    step
		skipped []string
	}{
		{"chain", start, nil},
		{"extend", s.extend, slices.Concat(
			when(s.Searcher == nil, "facts from search", "the one-search check"), when(s.Checker == nil, "the check without search"))},
		{"hide", s.hide, slices.Concat(when(s.Writer == nil, "rewording"), when(s.Checker == nil, "the model's checklist"))},
		{"verify", s.verify, when(len(s.readers) == 0, "the readers")},
	}
	for i, phase := range phases {
		s.bundles = s.bundles[:0]
		for _, t := range tasks {
			t.phase, s.bundles = i+1, append(s.bundles, t.bundle())
		}
		if err := s.each(ctx, fmt.Sprintf("Phase %d, %s", i+1, phase.name), tasks, phase.step); err != nil {
			return nil, err
		}
		dropRepeats(tasks)
		y := Yield{Phase: phase.name, In: len(tasks), Dropped: map[string]int{}, Skipped: phase.skipped}
		var kept []*Task
		for _, t := range tasks {
			switch {
			case t.Error != "":
				y.Missing++
			case t.Dropped != "":
				y.Dropped[t.Dropped]++
			default:
				kept = append(kept, t)
			}
		}
		tasks, y.Kept = kept, len(kept)
		yields = append(yields, y)
	}
	return yields, nil
}

func when(condition bool, items ...string) []string {
	if !condition {
		return nil
	}
	return items
}

// inFlight bounds the questions that are worked on at once.
const inFlight = 256

func (s *synthesiser) each(ctx context.Context, title string, tasks []*Task, do step) error {
	done := func() {}
	if s.Stage != nil && len(tasks) > 0 {
		done = s.Stage(title, len(tasks))
	}
	_, err := slots.Bounded(ctx, len(tasks), inFlight, func(ctx context.Context, i int) (struct{}, error) {
		defer done()
		missing, err := judge.Missing(do(ctx, tasks[i]))
		tasks[i].Error = missing.Error
		return struct{}{}, err
	})
	return err
}

// dropRepeats keeps the first of the questions that have one id or one wording,
// and none of a wording that was written for two answers.
func dropRepeats(tasks []*Task) {
	meant, shared := map[string]*entity{}, map[string]bool{}
	for _, t := range tasks {
		if wording := fold(t.Prompt); t.Kept() {
			shared[wording] = shared[wording] || meant[wording] != nil && meant[wording] != t.root.to
			meant[wording] = t.root.to
		}
	}
	seen := map[string]bool{}
	for _, t := range tasks {
		switch wording := fold(t.Prompt); {
		case !t.Kept():
		case shared[wording]:
			t.require("no other answer fits", false, rivalled, "another answer's question has the same words")
		case seen[t.ID] || seen[wording]:
			t.require("new", false, duplicate, "")
		default:
			seen[t.ID], seen[wording] = true, true
		}
	}
}

func (s *synthesiser) start(_ context.Context, t *Task) error {
	root, flaw := s.chain(t.root.to, s.rand(t.draw, "chain"))
	s.pose(t, root)
	if t.require("one answer, and each clue needed", flaw == "", flaw, "") && s.confused[root.to.name] {
		t.require("an answer like no other name", false, namesake, "")
	}
	return nil
}

// pose gives a task its question. The id is that of the answer and the triples, in whatever order.
func (s *synthesiser) pose(t *Task, root *node) {
	t.root, t.Prompt, t.Reference, t.Chain = root, word(root), s.accepted(root.to), []Link{}
	t.Reference = slices.DeleteFunc(t.Reference, func(name string) bool { return name != root.to.name && s.confused[name] })
	var parts []string
	for _, n := range root.nodes() {
		for _, clue := range n.clues {
			subject, object := n.ends(clue)
			l := Link{Subject: subject.to.name, Relation: clue.relation.words, Object: object.to.name, subject: subject.to, object: object.to}
			t.Chain, parts = append(t.Chain, l), append(parts, l.sentence())
		}
	}
	slices.Sort(parts)
	t.ID = fmt.Sprintf("%016x", hash(root.to.name+"\n"+strings.Join(parts, "\n")))
}

func (l Link) sentence() string { return l.Subject + " " + l.Relation + " " + l.Object + "." }

// bundle returns a question's evidence as text: its passages or, with none, its triples.
func (t *Task) bundle() string {
	var lines []string
	for _, p := range t.Evidence {
		lines = append(lines, shown(search.Passage(p)))
	}
	if lines == nil {
		for _, l := range t.Chain {
			lines = append(lines, l.sentence())
		}
	}
	// The chain's order would put the answer first.
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func shown(p search.Passage) string {
	if p.Title == "" {
		return prose.OneLine(p.Text)
	}
	return prose.OneLine(p.Title + ": " + p.Text)
}
