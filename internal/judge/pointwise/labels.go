package pointwise

import (
	"context"
	_ "embed" // for the prompt
	"fmt"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Labels is the F1 of the labels in an answer against the reference's, after
// QuarkMed (arXiv 2508.11894): rules decide what they can, and a judge, if the
// recipe names one, sees only what is left. The paper gives that order and no
// more; the credits, the matching and the reading of lists are ours.
type Labels struct {
	judge.Panel
	Table      string `key:"table" help:"A CSV, TSV or JSON file with the columns code, name and synonyms, and optionally category."`
	PromptFile string `key:"prompt_file" help:"A file of instructions to use in place of ours."`
}

//go:embed labels.txt
var labelsPrompt string

// New implements [reward.Settings].
func (s *Labels) New(env reward.Env) (assay.Scorer, error) {
	if key := s.judgeKey(); key != "" && len(s.Models) == 0 {
		return nil, settings.Errorf(key, "labels asks no judge unless model names one; add model, or remove %s", key)
	}
	codes, err := readCodes(env, s.Table)
	if err != nil {
		return nil, err
	}
	prompt, err := instructions(env, s.PromptFile, labelsPrompt)
	if err != nil {
		return nil, err
	}
	if len(s.Models) == 0 {
		return reward.Rule(func(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
			want, err := codes.reference(g.Reference)
			return func(r *assay.Rollout) assay.Score {
				m := matchByRule(codes.answer(r, want), want)
				score := m.score()
				got, _ := m.open()
				score.Unsettled = len(got) > 0
				return score
			}, err
		}), nil
	}
	return s.Scorer(env, method(func(g *assay.Group) (assessor, error) {
		want, err := codes.reference(g.Reference)
		return func(ctx context.Context, j judge.Juror, r *assay.Rollout) (assay.Score, error) {
			m := matchByRule(codes.answer(r, want), want)
			err := m.consult(ctx, j, prompt)
			return m.score(), err
		}, err
	}).score)
}

// judgeKey returns a key that is off its default and matters only to a judge, or "".
func (s *Labels) judgeKey() string {
	switch {
	case s.Votes > 1:
		return "votes"
	case s.Combine != defaultCombine:
		return "combine"
	case s.Temperature != nil:
		return "temperature"
	case s.MaxTokens != defaultMaxTokens:
		return "max_tokens"
	case s.PromptFile != "":
		return "prompt_file"
	}
	return ""
}

// maxConsulted bounds the items of one answer that a judge is asked about. The rest earn nothing.
const maxConsulted = 32

var relationCredit = map[string]float64{"same": 1, "broader": 0.5, "narrower": 0.5}

// consult adds a judge's links for what the rules left open, in one call at most.
func (m *matching) consult(ctx context.Context, j judge.Juror, p judge.Prompt) error {
	got, want := m.open()
	if got = got[:min(len(got), maxConsulted)]; len(got) == 0 {
		return nil
	}
	var labels, items []string
	for n, w := range want {
		labels = append(labels, fmt.Sprintf("%d: %s", n+1, m.want[w].described()))
	}
	finding := llm.Object(
		llm.Field("reason", llm.Text("a few words")),
		llm.Field("label", llm.Range(1, len(want))),
		llm.Field("relation", llm.Enum("same", "broader", "narrower", "different")),
	)
	var fields []llm.Property
	for n, g := range got {
		items = append(items, itemName(n)+": "+m.got[g].described())
		fields = append(fields, llm.Field(itemName(n), finding))
	}
	p = p.Data("labels", strings.Join(labels, "\n")).Data("items", strings.Join(items, "\n"))
	findings, err := judge.Ask[map[string]struct {
		Reason, Relation string
		Label            int
	}](ctx, j, p, llm.Object(fields...), nil)
	if err != nil {
		return err
	}
	for n, g := range got {
		f := findings[itemName(n)]
		w := want[f.Label-1]
		if _, decided := ruleCredit(m.got[g], m.want[w]); !decided && relationCredit[f.Relation] > 0 {
			m.links = append(m.links, link{got: g, want: w, credit: relationCredit[f.Relation], by: "judge", reason: f.Reason})
		}
	}
	return nil
}
