package judge

// This file reads a grade from the probabilities of a reply's first token.

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/llm"
)

// Labels are grades of one token each, from worst to best.
type Labels []string

// minMass is the probability that the labels must have between them. Below it
// the model was about to say something else.
const minMass = 0.5

// Request asks for one token, after two exchanges that show the form of a reply.
// Without them a small model starts with words, or by copying the fence. They
// use the prompt's own names for a label and for what is graded.
func (l Labels) Request(j Juror, p Prompt, label, graded string) llm.Request {
	question := func(extreme string) llm.Message {
		return llm.Message{Role: "user", Text: []string{fmt.Sprintf("Which %s does the %s %s get?", label, extreme, graded)}}
	}
	request := j.Request(p, nil)
	request.FirstToken = true
	request.Messages = slices.Insert(request.Messages, 1,
		question("worst"), llm.Message{Role: "assistant", Text: l[:1]},
		question("best"), llm.Message{Role: "assistant", Text: l[len(l)-1:]},
	)
	return request
}

// Index returns the place of the label that a token spells, or −1.
func (l Labels) Index(token string) int {
	token = strings.TrimSpace(token)
	return slices.IndexFunc(l, func(label string) bool { return strings.EqualFold(label, token) })
}

// A Belief is a model's probability for each label, given that it says one.
type Belief struct {
	P      []float64
	Mass   float64 // the probability that it says one
	Coarse bool    // only the emitted label is known
}

// Read parses the reply to [Labels.Request].
func (l Labels) Read(reply *llm.Reply) (Belief, error) {
	b := Belief{P: make([]float64, len(l)), Coarse: len(reply.Alternatives) == 0}
	alternatives := reply.Alternatives
	if b.Coarse {
		alternatives = []llm.Alternative{{Token: reply.Text}}
	}
	for _, a := range alternatives {
		if k := l.Index(a.Token); k >= 0 {
			p := math.Exp(min(a.Logprob, 0))
			b.P[k] += p
			b.Mass += p
		}
	}
	if b.Mass < minMass {
		return b, fmt.Errorf("its first token was one of the labels with probability %.2f, under the %v needed", b.Mass, minMass)
	}
	for k := range b.P {
		b.P[k] /= b.Mass
	}
	return b, nil
}

// Expected returns Σ k·P[k].
func (b Belief) Expected() (sum float64) {
	for k, p := range b.P {
		sum += float64(k) * p
	}
	return sum
}

// Confidence is the probability of the likeliest label, and 0 if that is not known.
func (b Belief) Confidence() float64 {
	if b.Coarse {
		return 0
	}
	return slices.Max(b.P)
}

// Likeliest returns a label's place, the lower on a tie.
func (b Belief) Likeliest() int { return slices.Index(b.P, slices.Max(b.P)) }
