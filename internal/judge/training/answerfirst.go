package training

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// AnswerFirst is the rule reward for AFRL's judge (arXiv 2602.10006): 0 for a
// trace that fails the gate of [Form.Parse], and otherwise 0.7 for the label and
// 0.3 for the checkpoints. We had only the abstract, so all of it is our design.
type AnswerFirst struct {
	Labels      []string `key:"labels" default:"[0, 1, 2, 3, 4]" help:"The labels that a trace may start with."`
	Checkpoints []string `key:"checkpoints" default:"[query intent, topic match, constraints met, completeness]" help:"The names of the lines that a trace must have, in order."`
}

const labelShare = 0.7

// FirstLabels implements [reward.LabelFirst].
func (s *AnswerFirst) FirstLabels() []string { return s.Labels }

// New implements [reward.Settings].
func (s *AnswerFirst) New(env reward.Env) (assay.Scorer, error) {
	form := Form(*s)
	if len(form.Labels) < 2 {
		return nil, settings.Errorf("labels", "give at least 2")
	}
	for i, label := range form.Labels {
		if label == "" || strings.ContainsAny(label, ", \t\n") || form.Label(label) != label || slices.Index(form.Labels, label) != i {
			return nil, settings.Errorf("labels", "%q is repeated, or is not one word", label)
		}
	}
	for i, name := range form.Checkpoints {
		if name == "" || strings.ContainsAny(name, ":\n") || form.checkpoint(name) != i {
			return nil, settings.Errorf("checkpoints", "%q is repeated, or is no name; start it with a letter, and use no colon", name)
		}
	}
	return reward.Rule(func(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
		want, err := form.readGold(g.Reference)
		return func(r *assay.Rollout) assay.Score { return form.score(r.Text, want, env.Stepwise) }, err
	}), nil
}

// gold is a row's label, and its value for each checkpoint, or "" where it has none.
type gold struct {
	label       string
	checkpoints []string
}

// readGold takes a label, or {label, checkpoints}. Its error is a score's.
func (f Form) readGold(reference any) (g gold, _ error) {
	if reward.Absent(reference) {
		return g, reward.NoReference()
	}
	label, values := reward.Structured(reference), any(nil)
	if object, ok := label.(map[string]any); ok {
		label, _ = assay.Field(object, "label")
		values, _ = assay.Field(object, "checkpoints")
	}
	text, _ := reward.Text(label)
	if g.label = f.Label(text); g.label == "" {
		return g, reward.BadReference("found %s, want one of the labels %s, alone or as {label, checkpoints}", reward.Show(reference), strings.Join(f.Labels, ", "))
	}
	items := make([]any, len(f.Checkpoints))
	switch values := reward.Structured(values).(type) {
	case nil:
	case []any:
		if len(values) != len(items) && len(values) > 0 {
			return g, reward.BadReference("found %d checkpoints, want %d; write null for one that is not known", len(values), len(items))
		}
		copy(items, values)
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(values)) {
			k := f.checkpoint(name)
			if k < 0 {
				return g, reward.BadReference("the recipe has no checkpoint %.60q; %s", name, settings.Suggest(name, f.Checkpoints))
			}
			items[k] = values[name]
		}
	default:
		return g, reward.BadReference("found the checkpoints %s, want a list, or an object by name", reward.Show(values))
	}
	g.checkpoints = make([]string, len(items))
	for k, item := range items {
		if reward.Absent(item) {
			continue
		}
		text, ok := reward.Text(item)
		if !ok {
			return g, reward.BadReference("found %s for the checkpoint %q, want a word or a number", reward.Show(item), f.Checkpoints[k])
		}
		g.checkpoints[k] = plain(text)
	}
	return g, nil
}

// plain spells a checkpoint's value in one way, however a table or a model wrote it.
func plain(value string) string {
	switch value, _ = reward.Whole(strings.ToLower(strings.TrimSpace(value))); value {
	case "true":
		return "yes"
	case "false":
		return "no"
	}
	return value
}

// score gives a span to the label and to each checkpoint with a true value. If
// stepwise, the other checkpoints get one too, which earns what the label did.
func (f Form) score(text string, want gold, stepwise bool) assay.Score {
	trace, err := f.Parse(text)
	if err != nil {
		return reward.Wrong("bad format: " + err.Error())
	}
	var spans []assay.Span
	mark := func(p Part, right bool) float64 {
		span := assay.Span{Start: p.Start, End: p.End}
		if right {
			span.Value = 1
		}
		spans = append(spans, span)
		return span.Value
	}
	value := mark(trace.Label, trace.Label.Value == want.label)
	reason := fmt.Sprintf("label %s, want %s", trace.Label.Value, want.label)
	var right, known float64
	checkpoints := assay.Evidence{}
	for k, p := range trace.Checkpoints {
		if checkpoints[f.Checkpoints[k]] = reward.Excerpt(p.Value); want.checkpoints[k] != "" {
			right += mark(p, plain(p.Value) == want.checkpoints[k])
			known++
		} else if stepwise {
			mark(p, trace.Label.Value == want.label)
		}
	}
	if known > 0 {
		value += (1 - labelShare) * (right/known - value)
		reason += fmt.Sprintf("; %g of %g checkpoints right", right, known)
	}
	score := reward.Value(value, assay.Evidence{"reason": reason, "extracted": trace.Label.Value, "checkpoints": checkpoints})
	score.Spans = spans
	return score
}
