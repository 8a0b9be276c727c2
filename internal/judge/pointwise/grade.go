package pointwise

import (
	"context"
	_ "embed" // for the prompt
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Grade is AFRL's answer-first judge (arXiv 2602.10006): the first token is the
// grade, and the value is its expectation, from 0 for the worst label to 1.
//
// We had only the abstract, so the prompt, the expectation and the least mass
// are ours. AFRL's explanation continues the reply; ours is a second call that
// is told the label, since not every server can resume a reply.
type Grade struct {
	judge.Panel
	Labels     []string `key:"labels" default:"[0, 1, 2, 3, 4]" help:"The grades from worst to best, evenly spaced. Each must be one token of the model's."`
	Guideline  string   `key:"guideline" help:"What to grade, and what each label means."`
	Explain    bool     `key:"explain" default:"false" help:"Make a second call for an explanation of the label."`
	PromptFile string   `key:"prompt_file" help:"A file of instructions to use in place of ours."`

	MinConfidence *float64 `key:"min_confidence" min:"0" max:"1" help:"The least probability of the likeliest label. Below it the score is unsettled, and a fallback is asked."`

	// Built, if not nil, is given the judge once it is built.
	Built func(*BuiltGrade)
}

//go:embed grade.txt
var gradePrompt string

// minMass is the probability that the labels must have between them. Below it
// the model was about to say something else.
const minMass = 0.5

// New implements [reward.Settings].
func (s *Grade) New(env reward.Env) (assay.Scorer, error) {
	prompt, err := s.prompt(env)
	if err != nil {
		return nil, err
	}
	if s.Built != nil {
		jurors, err := s.Jurors(env)
		if err != nil {
			return nil, err
		}
		s.Built(&BuiltGrade{s, jurors, prompt})
	}
	return s.Scorer(env, method(func(g *assay.Group) (assessor, error) { return s.under(prompt.Question(g)), nil }).score)
}

// prompt checks the settings, and returns what every request starts with.
func (s *Grade) prompt(env reward.Env) (judge.Prompt, error) {
	if len(s.Labels) < 2 || len(s.Labels) > 20 {
		return judge.Prompt{}, settings.Errorf("labels", "give 2 to 20; servers report no more than 20 probabilities")
	}
	for i, label := range s.Labels {
		if label == "" || strings.ContainsAny(label, ", \t\n") || s.index(label) != i {
			return judge.Prompt{}, settings.Errorf("labels", "%q is repeated, or is not one word", label)
		}
		if len(label) > 1 && strings.Trim(label, "-.0123456789") == "" {
			return judge.Prompt{}, settings.Errorf("labels", "many models write %s as several tokens; use single digits or letters", label)
		}
	}
	if s.MinConfidence != nil && (s.Votes > 1 || len(s.Models) > 1) {
		return judge.Prompt{}, settings.Errorf("min_confidence", "it reads the probabilities of one model's one vote; put the panel or the votes in the fallback")
	}
	prompt, err := instructions(env, s.PromptFile, gradePrompt)
	if err != nil {
		return judge.Prompt{}, err
	}
	if s.Guideline != "" {
		prompt = prompt.Say("Guideline:\n" + strings.TrimSpace(s.Guideline))
	}
	return prompt.Say("Labels: " + strings.Join(s.Labels, ", ")), nil
}

func (s *Grade) under(p judge.Prompt) assessor {
	return func(ctx context.Context, j judge.Juror, r *assay.Rollout) (assay.Score, error) {
		response := judge.Response(r)
		if response == "" {
			return reward.Wrong(noReply), nil
		}
		shown := p.Data("response", response)
		b, err := llm.Ask(ctx, j.Model, s.request(j, shown), s.read)
		if err != nil {
			return assay.Score{}, err
		}
		evidence := s.evidence(b)
		if s.Explain {
			err = s.explain(ctx, j, shown, s.Labels[b.likeliest()], evidence)
		}
		score := reward.Value(b.expected()/float64(len(s.Labels)-1), evidence)
		score.Unsettled = s.MinConfidence != nil && b.confidence() < *s.MinConfidence
		return score, err
	}
}

// request asks for one token, after two exchanges that show the form of a
// reply. Without them a small model starts by copying the fence.
func (s *Grade) request(j judge.Juror, p judge.Prompt) llm.Request {
	request := j.Request(p.Say("Which label does this response get?"), nil)
	request.FirstToken = true
	request.Messages = slices.Insert(request.Messages, 1,
		llm.Message{Role: "user", Text: []string{"Which label does the worst response get?"}},
		llm.Message{Role: "assistant", Text: s.Labels[:1]},
		llm.Message{Role: "user", Text: []string{"Which label does the best response get?"}},
		llm.Message{Role: "assistant", Text: s.Labels[len(s.Labels)-1:]},
	)
	return request
}

// index returns the place of the label that a token spells, or −1.
func (s *Grade) index(token string) int {
	token = strings.TrimSpace(token)
	return slices.IndexFunc(s.Labels, func(label string) bool { return strings.EqualFold(label, token) })
}

// A belief is a model's probability for each label, given that it says one.
type belief struct {
	p      []float64
	mass   float64 // the probability that it says one
	coarse bool    // only the emitted label is known
}

func (s *Grade) read(reply *llm.Reply) (belief, error) {
	b := belief{p: make([]float64, len(s.Labels)), coarse: len(reply.Alternatives) == 0}
	alternatives := reply.Alternatives
	if b.coarse {
		alternatives = []llm.Alternative{{Token: reply.Text}}
	}
	for _, a := range alternatives {
		if k := s.index(a.Token); k >= 0 {
			p := math.Exp(min(a.Logprob, 0))
			b.p[k] += p
			b.mass += p
		}
	}
	if b.mass < minMass {
		return b, fmt.Errorf("its first token was one of the labels with probability %.2f, under the %v needed", b.mass, minMass)
	}
	for k := range b.p {
		b.p[k] /= b.mass
	}
	return b, nil
}

// expected returns Σ k·p[k].
func (b belief) expected() (sum float64) {
	for k, p := range b.p {
		sum += float64(k) * p
	}
	return sum
}

// confidence is the probability of the likeliest label, and 0 if that is not known.
func (b belief) confidence() float64 {
	if b.coarse {
		return 0
	}
	return slices.Max(b.p)
}

// likeliest prefers the lower label on a tie.
func (b belief) likeliest() int { return slices.Index(b.p, slices.Max(b.p)) }

func (s *Grade) evidence(b belief) assay.Evidence {
	label := s.Labels[b.likeliest()]
	if b.coarse {
		return assay.Evidence{"reason": "label " + label + "; the server gave no probabilities", "label": label, "coarse": true}
	}
	probabilities := assay.Evidence{}
	for k, p := range b.p {
		probabilities[s.Labels[k]] = p
	}
	reason := fmt.Sprintf("label %s, with probability %.2f", label, b.confidence())
	return assay.Evidence{"reason": reason, "label": label, "probabilities": probabilities, "mass": b.mass}
}

var explanationSchema = llm.Object(llm.Field("explanation", llm.Text("two or three sentences")))

// explain adds an explanation to the evidence, or why there is none: the grade
// stands either way. Its error must end the run.
func (s *Grade) explain(ctx context.Context, j judge.Juror, p judge.Prompt, label string, evidence assay.Evidence) error {
	p = p.Say(fmt.Sprintf("From %s (worst) to %s (best), the response was graded %s. Explain that grade.", s.Labels[0], s.Labels[len(s.Labels)-1], label))
	reply, err := judge.Ask[struct{ Explanation string }](ctx, j, p, explanationSchema, nil)
	if failure, ok := errors.AsType[*llm.Failure](err); ok {
		evidence["explanation_error"] = failure.Error()
		return nil
	}
	evidence["explanation"] = reply.Explanation
	return err
}
