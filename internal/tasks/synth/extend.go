package synth

import (
	"context"
	_ "embed" // for the prompts
	"slices"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/tasks/reading"
)

const (
	// guesses is how often a model tries a question without search.
	guesses = 4
	// supportDepth is how many passages are looked through for one that states a triple.
	supportDepth = 10
)

// extend is the second phase: it adds hops from passages, and checks that search is needed.
func (s *synthesiser) extend(ctx context.Context, t *Task) error {
	if s.Searcher != nil {
		for _, do := range []step{s.support, s.addFacts, s.searchOnce} {
			if err := do(ctx, t); err != nil || !t.Kept() {
				return err
			}
		}
	}
	return s.guess(ctx, t)
}

// StatedIn reports whether a passage has a link's quotation, or names both ends of its triple.
func (l Link) StatedIn(hit search.Hit) bool {
	text := shown(hit.Passage)
	if l.Quote != "" {
		return quotes(text, l.Quote)
	}
	return l.subject.namedIn(text) && l.object.namedIn(text)
}

// support finds a passage for each triple. An agent has only the passages, and could not follow a clue without one.
func (s *synthesiser) support(ctx context.Context, t *Task) error {
	for i, l := range t.Chain {
		hits, err := s.Searcher.Search(ctx, l.sentence(), supportDepth)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(hits, l.StatedIn)
		if at < 0 {
			t.require("a passage for each clue", false, unsupported, l.sentence())
			return nil
		}
		t.Chain[i].Passage = hits[at].ID
		t.cite(hits[at].Passage)
	}
	t.note("a passage for each clue", true, "")
	return nil
}

func (t *Task) cite(p search.Passage) {
	if !slices.Contains(t.Evidence, Passage(p)) {
		t.Evidence = append(t.Evidence, Passage(p))
	}
}

func (s *synthesiser) searchOnce(ctx context.Context, t *Task) error {
	hits, err := s.Searcher.Search(ctx, t.Prompt, s.TopK)
	if err == nil {
		lacking := slices.ContainsFunc(t.Chain, func(l Link) bool { return !slices.ContainsFunc(hits, l.StatedIn) })
		t.require("one search is not enough", lacking, oneSearch, "")
	}
	return err
}

//go:embed guess.txt
var guessPrompt string

var guessSchema = llm.Object(llm.Field("reasoning", llm.Text("at most 50 words")), llm.Field("answer", llm.Text("a few words")))

func (s *synthesiser) guess(ctx context.Context, t *Task) error {
	if s.Checker == nil {
		return nil
	}
	for _, j := range s.guessers {
		reply, err := judge.Ask[struct{ Answer string }](ctx, j, judge.NewPrompt(guessPrompt).Data("question", t.Prompt), guessSchema, nil)
		if err != nil {
			return err
		}
		arbiter := s.checker
		if s.isAnother(reply.Answer, t.root.to) {
			arbiter = judge.Juror{}
		}
		verdict, err := reading.Match(ctx, arbiter, t.Prompt, reply.Answer, t.Reference)
		if err != nil || !t.require("not answered without search", !verdict.Right, guessed, verdict.Answer) {
			return err
		}
	}
	return nil
}
