package dialogue

import (
	"context"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Settings are the recipe keys of the next_query reward. It has a judge's keys
// but for combine, as the method fixes how votes are joined.
type Settings struct {
	Models       []string `key:"model" help:"The judge's name under models, or a list of names for a panel. Without it, the only model."`
	Votes        int      `key:"votes" default:"1" min:"1" max:"64" help:"How many times each model is asked."`
	Temperature  *float64 `key:"temperature" min:"0" max:"2" help:"The sampling temperature. Without it, 0 for a model's first vote and 0.7 for the rest."`
	MaxTokens    int      `key:"max_tokens" default:"2048" min:"1" max:"1000000" help:"The limit on a judge's reply, reasoning included."`
	FormatWeight float64  `key:"format_weight" default:"0.1" min:"0" max:"1" help:"The share of the value that is for form. Use 0 to validate."`
	Listwise     bool     `key:"listwise" help:"Have judges rank a group's rollouts, in place of grading each candidate."`
	ShowMemory   bool     `key:"show_memory" help:"Show judges the policy's final memory, through which it can plead its case."`
	StockPhrases []string `key:"stock_phrases" help:"More phrases that earn 0, beside ours in English and Chinese."`
	PromptFile   string   `key:"prompt_file" help:"A file of instructions for the judge, to use in place of ours."`
}

// What a judge is shown of the past, and the characters of any one query.
const maxEarlier, maxQuery = 20, 1000

// ComparesRollouts implements [reward.MayCompare].
func (s *Settings) ComparesRollouts() bool { return s.Listwise }

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (assay.Scorer, error) {
	sc := &scorer{Settings: s, env: env, stock: map[string]bool{}}
	for _, phrase := range slices.Concat(strings.Split(stockPhrases, "|"), s.StockPhrases) {
		if bare(phrase) == "" {
			return nil, settings.Errorf("stock_phrases", "%q has no words", phrase)
		}
		sc.stock[bare(phrase)] = true
	}
	ours := gradeInstructions
	if s.Listwise {
		ours = rankInstructions
	}
	var err error
	if sc.instructions, err = judge.Instructions(env, "prompt_file", s.PromptFile, ours); err != nil {
		return nil, err
	}
	panel := judge.Panel{Models: s.Models, Votes: s.Votes, Temperature: s.Temperature, MaxTokens: s.MaxTokens}
	if sc.jurors, err = panel.Jurors(env); err != nil {
		return nil, err
	}
	return sc, nil
}

type scorer struct {
	*Settings
	env          reward.Env
	instructions judge.Prompt
	jurors       []judge.Juror
	stock        map[string]bool
}

// An attempt is one rollout on its way to a score.
type attempt struct {
	outputs []output
	// exact reports that a candidate is the true query. Otherwise open has those for a judge.
	exact bool
	open  []opening
	// intent is J, unless failure says why it is not known.
	intent   float64
	failure  string
	evidence assay.Evidence
}

// An opening is a candidate that the rules left to a judge.
type opening struct {
	text     string
	evidence assay.Evidence
}

// Score implements [assay.Scorer].
func (s *scorer) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	truth, err := trueQuery(g)
	if err != nil {
		return slices.Repeat([]assay.Score{{Error: err.Error()}}, len(g.Rollouts)), nil //nolint:nilerr // a bad reference costs only its group
	}
	earlier := queries(g.Prompt)
	rules, p := &sieve{truth: truth, stock: s.stock}, s.instructions
	for i, query := range earlier {
		if rules.earlier = append(rules.earlier, fold(query)); i >= len(earlier)-maxEarlier {
			p = p.Data("earlier_query", prose.Abridge(query, maxQuery))
		}
	}
	p = p.Data("true_query", prose.Abridge(truth, maxShown))

	attempts := make([]*attempt, len(g.Rollouts))
	for i := range attempts {
		attempts[i] = sift(&g.Rollouts[i], rules)
	}
	if s.Listwise {
		err = s.rank(ctx, g, p, attempts)
	} else {
		err = s.grade(ctx, p, attempts)
	}
	if err != nil {
		return nil, err
	}
	scores := make([]assay.Score, len(attempts))
	for i, a := range attempts {
		scores[i] = a.score(s.FormatWeight)
	}
	return scores, nil
}

func trueQuery(g *assay.Group) (string, error) {
	if reward.Absent(g.Reference) {
		return "", reward.NoReference()
	}
	text, ok := reward.Text(g.Reference)
	if !ok {
		return "", reward.BadReference("want the user's next message, as text")
	}
	for _, m := range slices.Backward(g.Prompt) {
		if m.Role == "user" && same(m.Content, text) {
			return "", reward.BadReference("the prompt ends with the query to predict, so the policy has seen it; take that message out")
		} else if strings.TrimSpace(m.Content) != "" {
			break
		}
	}
	return strings.TrimSpace(text), nil
}

// sift reads a rollout, each of whose assistant messages is a turn, and settles what rules can.
func sift(r *assay.Rollout, rules *sieve) *attempt {
	a := new(attempt)
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			o := read(m.Content)
			o.stutters = o.stutters || stutters(m.Reasoning)
			a.outputs = append(a.outputs, o)
		}
	}
	if r.Text != "" || len(a.outputs) == 0 {
		a.outputs = append(a.outputs[:max(len(a.outputs)-1, 0)], read(r.Text))
	}
	listed := []any{}
	for _, c := range rules.candidates(a.last().prediction) {
		evidence := assay.Evidence{"text": reward.Excerpt(c.text)}
		switch listed = append(listed, evidence); {
		case c.exact:
			a.exact, evidence["grade"] = true, 1.0
		case c.refusal != "":
			evidence["grade"], evidence["reason"] = 0.0, c.refusal
		default:
			a.open = append(a.open, opening{prose.Abridge(c.text, maxQuery), evidence})
		}
	}
	a.evidence = assay.Evidence{"turns": len(a.outputs), "candidates": listed, "reason": "every candidate is filtered out"}
	if a.exact {
		a.intent, a.open, a.evidence["reason"] = 1, nil, "a candidate is the true query"
	}
	return a
}

func (a *attempt) last() output { return a.outputs[len(a.outputs)-1] }

func (a *attempt) score(formatWeight float64) assay.Score {
	switch {
	case a.last().prediction == "":
		a.evidence["reason"] = "the last turn has no prediction"
		return reward.Value(0, a.evidence)
	case a.failure != "":
		delete(a.evidence, "reason")
		return assay.Score{Error: a.failure, Evidence: a.evidence}
	}
	f := format(a.outputs)
	a.evidence["intent"], a.evidence["format"] = a.intent, f
	return reward.Value(a.intent+formatWeight*(f-a.intent), a.evidence)
}

// withMemory adds a rollout's final memory to a prompt, if the recipe asks for that.
func (s *scorer) withMemory(p judge.Prompt, a *attempt) judge.Prompt {
	for _, o := range slices.Backward(a.outputs) {
		if s.ShowMemory && o.memory != "" {
			return p.Data("predictor_notes", bound(o.memory, DefaultMemory))
		}
	}
	return p
}
