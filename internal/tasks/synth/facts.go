package synth

import (
	"context"
	_ "embed" // for the prompt
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

const (
	maxFacts = 3
	// A fact, less the name, and a quotation each have this many bytes.
	minFact, maxFact = 15, 400
	// rivalDepth is how many passages are looked through for the same words about another entity.
	rivalDepth = 50
)

// addFacts replaces names by facts that a search for them finds. A name for which there is none stays.
func (s *synthesiser) addFacts(ctx context.Context, t *Task) error {
	leaves := slices.DeleteFunc(t.root.nodes(), func(n *node) bool { _, is := number(n.to); return is || !n.named() })
	for _, n := range leaves[:min(len(leaves), maxFacts)] {
		hits, err := s.Searcher.Search(ctx, n.to.name, s.TopK)
		if err != nil {
			return err
		}
		hits = slices.DeleteFunc(slices.Clone(hits), func(hit search.Hit) bool { return !n.to.namedIn(shown(hit.Passage)) })
		offers, err := s.offers(ctx, n.to, hits)
		if err != nil {
			return err
		}
		flaw := "no passage has one"
		for _, o := range offers {
			if flaw, err = s.adopt(ctx, t, n, o); err != nil {
				return err
			} else if flaw == "" {
				break
			}
		}
		t.note("a fact in place of "+n.to.name, flaw == "", flaw)
	}
	t.Prompt = word(t.root)
	return nil
}

// An offer is a sentence about an entity, and where it is said to come from.
type offer struct {
	sentence, quote string
	source          search.Passage
}

//go:embed fact.txt
var factPrompt string

// offers returns the writer's fact or, with no writer, the sentences that say something that the graph does not.
func (s *synthesiser) offers(ctx context.Context, e *entity, hits []search.Hit) (offers []offer, _ error) {
	if s.Writer == nil || len(hits) == 0 {
		for _, hit := range hits {
			for _, sentence := range sentences(hit.Text) {
				if e.namedIn(sentence) && !slices.ContainsFunc(e.edges, func(e edge) bool { return e.to.namedIn(sentence) }) {
					offers = append(offers, offer{sentence, sentence, hit.Passage})
				}
			}
		}
		return offers, nil
	}
	p := judge.NewPrompt(factPrompt).Data("entity", e.name)
	for i, hit := range hits {
		p = p.Data("passage "+strconv.Itoa(i+1), shown(hit.Passage))
	}
	reply, err := judge.Ask[struct {
		Passage     int
		Quote, Fact string
	}](ctx, s.writer, p, llm.Object(
		llm.Field("passage", llm.Range(1, len(hits))),
		llm.Field("quote", llm.Text("its exact words")),
		llm.Field("fact", llm.Text("one sentence that names the entity once")),
	), nil)
	if err != nil {
		return nil, err
	}
	return []offer{{prose.OneLine(reply.Fact), prose.OneLine(reply.Quote), hits[reply.Passage-1].Passage}}, nil
}

func quotes(text, quote string) bool { return strings.Contains(fold(text), fold(quote)) }

// adopt describes a node by an offer, or says what is wrong with that.
func (s *synthesiser) adopt(ctx context.Context, t *Task, n *node, o offer) (flaw string, _ error) {
	before, after, found := n.to.cutFrom(o.sentence)
	rest := before + " " + after
	switch {
	case len(o.quote) < minFact || !quotes(shown(o.source), o.quote):
		return "the quotation is not in the passage", nil
	case !found || len(rest) < minFact || len(rest) > maxFact:
		return "the fact is not one sentence that names the entity", nil
	case slices.ContainsFunc(t.root.nodes(), func(other *node) bool { return other.to.namedIn(rest) }):
		return "the fact names an entity of the question", nil
	}
	if shared, err := s.saidOfAnother(ctx, n.to, o.quote); shared || err != nil {
		return "the same is said of another entity", err
	}
	if len(sentences(after+" more")) == 1 {
		after += "."
	}
	n.fact = &fact{before, after}
	t.Chain = append(t.Chain, Link{Subject: n.to.name, Passage: o.source.ID, Quote: o.quote})
	t.cite(o.source)
	return "", nil
}

// saidOfAnother searches for a quotation's words around another name. For one
// that lacks the name, it searches for the words in a passage that lacks it too.
func (s *synthesiser) saidOfAnother(ctx context.Context, e *entity, quote string) (bool, error) {
	before, after, found := e.cutFrom(quote)
	hits, err := s.Searcher.Search(ctx, before+" "+after, rivalDepth)
	return slices.ContainsFunc(hits, func(hit search.Hit) bool {
		if !found {
			return quotes(hit.Text, quote) && !e.namedIn(shown(hit.Passage))
		}
		return slices.ContainsFunc(sentences(hit.Text), func(sentence string) bool {
			return quotes(sentence, before) && quotes(sentence, strings.TrimRight(after, ".。")) && !e.namedIn(sentence)
		})
	}), err
}

// cutFrom cuts a text around the longest of the entity's names that it holds.
func (e *entity) cutFrom(text string) (before, after string, found bool) {
	before = text
	for _, name := range e.names() {
		if b, a, ok := cutName(text, name); ok && len(b)+len(a) < len(before)+len(after) {
			before, after, found = b, a, true
		}
	}
	return before, after, found
}
