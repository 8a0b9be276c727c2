package claims

import (
	"cmp"
	"context"
	_ "embed" // for the prompt
	"slices"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

//go:embed compare.txt
var compareText string

// A ballot is what one of the checker's answers does for a claim.
type ballot struct {
	finding
	// vote is 1 for a match, −1 for anything else, and 0 if a call failed.
	vote    int
	reason  string
	failure *llm.Failure
}

// A poll is the votes on one claim.
type poll struct {
	claim
	ballots   []ballot
	sum, lost int
	// failure is why the first lost vote was lost.
	failure *llm.Failure
}

// supported reports a majority that the lost votes could not have overturned.
func (p poll) supported() bool { return p.sum-p.lost > 0 }

// undecided reports that the verdict hangs on the lost votes.
func (p poll) undecided() bool { return !p.supported() && p.sum+p.lost > 0 }

// poll counts the votes on the nth claim. Equal answers are compared once.
func (s *scorer) poll(ctx context.Context, c claim, n int, samples []sample) (poll, error) {
	var answers []string
	for _, got := range samples {
		if got.failure == nil && !slices.Contains(answers, got.Answers[n].Answer) {
			answers = append(answers, got.Answers[n].Answer)
		}
	}
	cast, failures, err := judge.Try(ctx, len(answers), func(ctx context.Context, i int) (ballot, error) {
		same, reason, err := s.compare(ctx, c, answers[i])
		switch {
		case err != nil:
			return ballot{}, err
		case same:
			return ballot{vote: 1, reason: reason}, nil
		}
		return ballot{vote: -1, reason: reason}, nil
	})
	if err != nil {
		return poll{}, err
	}
	p := poll{claim: c}
	for _, got := range samples {
		b := ballot{failure: got.failure}
		if got.failure == nil {
			i := slices.Index(answers, got.Answers[n].Answer)
			b = cast[i]
			b.finding, b.failure = got.Answers[n], failures[i]
		}
		if b.failure != nil {
			p.lost, p.failure, b.reason = p.lost+1, cmp.Or(p.failure, b.failure), b.failure.Error()
		}
		p.ballots, p.sum = append(p.ballots, b), p.sum+b.vote
	}
	return p, nil
}

// compare says whether an answer bears a claim out. A model is asked only about differences of wording.
func (s *scorer) compare(ctx context.Context, c claim, answer string) (same bool, reason string, err error) {
	same, settled := matchText(c.Answer, answer)
	switch {
	case declines(answer):
		return false, "the checker found no answer", nil
	case s.Match == "march":
		same = matchLoosely(c.Answer, answer)
	case s.numbersOnly():
		same = matchNumbers(c.Answer, answer)
	case !settled:
		p := judge.NewPrompt(compareText).Data("question", c.Question).Data("first", c.Answer).Data("second", answer)
		v, err := judge.Ask[struct{ Verdict string }](ctx, s.proposer, p, llm.Object(llm.Field("verdict", llm.Enum("same", "different"))), nil)
		return v.Verdict == "same", v.Verdict + ", says the model", err
	}
	if same {
		return true, "same", nil
	}
	return false, "different", nil
}
