// Package reading tells whether a generated question is sound: a reader who
// cannot search must reach the intended answer from the question's evidence,
// hidden among the evidence of other questions. The noise defeats a question
// that has one answer only within its own evidence.
//
// These are the reading check and the answer test of Search Self-play (arXiv
// 2510.18821). Here the reader fills in a schema and may decline, the judge's
// verdict is an enum, and a failed call is an error and never a verdict.
package reading

import (
	"context"
	_ "embed" // for the prompt
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/pointwise"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/verify"
)

// A Verdict says whether an answer was the intended one, and why.
type Verdict struct {
	Right          bool
	Answer, Reason string
}

// Accepted returns the answers that a reference accepts. Its error is a score's.
func Accepted(reference any) ([]string, error) {
	if reward.Absent(reference) {
		return nil, reward.NoReference()
	}
	answers := verify.Accepted(reference)
	if answers == nil {
		return nil, reward.BadReference("want an answer with a word in it, or a list of its aliases")
	}
	return answers, nil
}

// maxJudged is the most characters of an answer that go to a judge. Without a
// bound, a wrong answer could overflow the judge's context and so escape its 0.
const maxJudged = 2000

// Match tests an answer: it is right if it equals an accepted one after SQuAD's
// normalisation, or else if the juror finds that it agrees. The zero Juror
// leaves it to equality. The error is an [*llm.Failure] unless the run must end.
func Match(ctx context.Context, j judge.Juror, question, answer string, accepted []string) (Verdict, error) {
	v := Verdict{Answer: strings.TrimSpace(answer)}
	switch {
	case v.Answer == "":
		v.Reason = "no answer"
	case verify.Matches(v.Answer, accepted):
		v.Right, v.Reason = true, "it equals an accepted answer"
	case utf8.RuneCountInString(v.Answer) > maxJudged:
		v.Reason = "it is too long for a short answer"
	case j.Model == nil:
		v.Reason = "it equals no accepted answer"
	default:
		var reference any = accepted
		if len(accepted) == 1 {
			reference = accepted[0]
		}
		score, err := pointwise.Agrees(ctx, j, question, reference, v.Answer)
		if err != nil {
			return v, err
		}
		if score.Value == nil {
			return v, &llm.Failure{Cause: reward.CauseBadReference, Detail: "no answer is accepted"}
		}
		reason, _ := score.Evidence["reason"].(string)
		v.Right, v.Reason = *score.Value == 1, "the judge: "+reason
	}
	return v, nil
}

// Mix returns a question's own bundle of evidence, shuffled among at most n of
// the others, drawn at random. Empty bundles and copies are no noise, and are not drawn.
func Mix(r *rand.Rand, own string, others []string, n int) []string {
	bundles := []string{own}
	for _, i := range r.Perm(len(others)) {
		if len(bundles) > n {
			break
		}
		if others[i] != "" && !slices.Contains(bundles, others[i]) {
			bundles = append(bundles, others[i])
		}
	}
	r.Shuffle(len(bundles), func(i, j int) { bundles[i], bundles[j] = bundles[j], bundles[i] })
	return bundles
}

//go:embed reader.txt
var readerPrompt string

type reply struct{ Reasoning, Finding, Answer string }

var replySchema = llm.Object(
	llm.Field("reasoning", llm.Text("at most 50 words")),
	llm.Field("finding", llm.Enum("one", "several", "none")),
	llm.Field("answer", llm.Text("a few words, or nothing")),
)

// Check has the juror answer a question from bundles of evidence, such as those
// of [Mix], without seeing what is accepted. It then tests that answer with
// [Match], whose error it shares.
func Check(ctx context.Context, j judge.Juror, question string, accepted, bundles []string) (Verdict, error) {
	p := judge.NewPrompt(readerPrompt).Data("documents", strings.Join(bundles, "\n\n")).Data("question", question)
	read, err := judge.Ask(ctx, j, p, replySchema, func(r *reply) error {
		if r.Finding == "one" && strings.TrimSpace(r.Answer) == "" {
			return errors.New("it finds one answer, and does not give it")
		}
		return nil
	})
	switch {
	case err != nil:
		return Verdict{}, err
	case read.Finding == "several":
		return Verdict{Answer: read.Answer, Reason: "several answers fit: " + read.Reasoning}, nil
	case read.Finding == "none":
		return Verdict{Reason: "the evidence gives no answer: " + read.Reasoning}, nil
	}
	return Match(ctx, j, question, read.Answer, accepted)
}
