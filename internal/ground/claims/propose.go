package claims

import (
	"context"
	_ "embed" // for the prompts
	"errors"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

var (
	//go:embed propose.txt
	proposeText string
	//go:embed propose_all.txt
	proposeAll string
	//go:embed propose_numbers.txt
	proposeNumbers string
)

// A claim is a question, and the answer that a rollout gives to it.
type claim struct{ Question, Answer string }

type proposal struct{ Claims []claim }

// proposalSchema wants at least one item, which may be empty: offered an empty
// list, a small model takes it.
func proposalSchema(most int) *llm.Schema {
	return llm.Object(llm.Field("claims", llm.Array(llm.Object(
		llm.Field("question", llm.Text("one question")),
		llm.Field("answer", llm.Text("the response's short answer to it")),
	), 1, most)))
}

// proposing returns the part of the proposer's prompt that a group shares.
func (s *scorer) proposing(g *assay.Group, documents []string) judge.Prompt {
	scope := proposeAll
	if s.numbersOnly() {
		scope = proposeNumbers
	}
	return judge.NewPrompt(proposeText, scope).QuestionText(&assay.Group{Prompt: withhold(g.Prompt, documents)})
}

// propose returns an answer's distinct claims.
func (s *scorer) propose(ctx context.Context, p judge.Prompt, answer string) (claims []claim, err error) {
	if answer = strings.TrimSpace(answer); answer == "" {
		return nil, nil
	}
	proposed, err := judge.Ask(ctx, s.proposer, p.Data("response", answer), s.proposal, (*proposal).vet)
	for _, c := range proposed.Claims {
		// To say that something is not stated is no claim: no checker could bear it out.
		if declines(c.Answer) || s.numbersOnly() && len(numbers(c.Answer)) == 0 {
			continue
		}
		c = claim{blankOut(prose.OneLine(c.Question), c.Answer), prose.OneLine(c.Answer)}
		if !slices.ContainsFunc(claims, c.repeats) {
			claims = append(claims, c)
		}
	}
	return claims, err
}

// vet refuses half a claim, which would pass for the policy's silence.
func (p *proposal) vet() error {
	for _, c := range p.Claims {
		if (len(words(c.Question)) == 0) != (len(words(c.Answer)) == 0) {
			return errors.New("an item has only one of question and answer; fill in both")
		}
	}
	return nil
}

func (c claim) repeats(other claim) bool {
	return strings.EqualFold(c.Question, other.Question) && strings.EqualFold(c.Answer, other.Answer)
}

// blankOut hides an answer wherever its own question gives it away. To drop
// the pair instead would let a false claim go unchecked.
func blankOut(question, answer string) string {
	w, secret, figures := words(question), gist(answer), numbers(answer)
	return replaceRuns(question, w, "___", func(i int) int {
		switch n := len(secret); {
		case i+n <= len(w) && slices.EqualFunc(w[i:i+n], secret, sameWord):
			return n
		case slices.ContainsFunc(figures, func(x word) bool { return sameWord(x, w[i]) }):
			return 1
		}
		return 0
	})
}
