package pointwise

import (
	"context"
	_ "embed" // for the prompt
	"errors"
	"fmt"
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
		if label == "" || strings.ContainsAny(label, ", \t\n") || s.labels().Index(label) != i {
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
		b, err := llm.Ask(ctx, j.Model, s.request(j, shown), s.labels().Read)
		if err != nil {
			return assay.Score{}, err
		}
		evidence := s.evidence(b)
		if s.Explain {
			err = s.explain(ctx, j, shown, s.Labels[b.Likeliest()], evidence)
		}
		score := reward.Value(b.Expected()/float64(len(s.Labels)-1), evidence)
		score.Unsettled = s.MinConfidence != nil && b.Confidence() < *s.MinConfidence
		return score, err
	}
}

func (s *Grade) labels() judge.Labels { return s.Labels }

func (s *Grade) request(j judge.Juror, p judge.Prompt) llm.Request {
	return s.labels().Request(j, p.Say("Which label does this response get?"), "label", "response")
}

func (s *Grade) evidence(b judge.Belief) assay.Evidence {
	label := s.Labels[b.Likeliest()]
	evidence := assay.Evidence{"label": label}
	// Words have no grade but their place, which is what gold grades are compared with.
	if !slices.ContainsFunc(s.Labels, isNumber) {
		evidence["place"] = b.Likeliest()
	}
	if b.Coarse {
		evidence["reason"], evidence["coarse"] = "label "+label+"; the server gave no probabilities", true
		return evidence
	}
	probabilities := assay.Evidence{}
	for k, p := range b.P {
		probabilities[s.Labels[k]] = p
	}
	evidence["reason"] = fmt.Sprintf("label %s, with probability %.2f", label, b.Confidence())
	evidence["probabilities"], evidence["mass"] = probabilities, b.Mass
	return evidence
}

func isNumber(label string) bool {
	_, ok := assay.Number(label)
	return ok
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
