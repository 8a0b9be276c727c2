package viewer

import (
	"slices"
	"strings"

	"github.com/assay/assay"
)

// A span is a part of a rollout, with its value.
type span struct {
	assay.Span
	Text *text // nil if the rollout's text is not known to reach it
}

// A trajectory is another role's conversation.
type trajectory struct {
	Role   string
	Reward float64
	Turns  []turn
}

func (t *typist) spans(r *assay.Rollout, spans []assay.Span) (shown []span) {
	if len(spans) == 0 {
		return nil
	}
	whole := r.Text
	for _, m := range slices.Backward(r.Messages) {
		if whole == "" && m.Role == "assistant" {
			whole = m.Content
			break
		}
	}
	runes := []rune(whole)
	for _, s := range spans {
		part := span{Span: s}
		if 0 <= s.Start && s.Start < s.End && s.End <= len(runes) {
			part.Text = t.text(string(runes[s.Start:s.End]))
		}
		shown = append(shown, part)
	}
	return shown
}

func (t *typist) trajectories(all []assay.Trajectory) (shown []trajectory) {
	for _, one := range all {
		shown = append(shown, trajectory{one.Role, one.Reward, t.turns(one.Messages)})
	}
	return shown
}

// sources returns the columns that grounded rewards read beside the prompt.
func (t *typist) sources(g *assay.Group) (fields []field) {
	for _, name := range []string{"documents", "query_images"} {
		if v, _ := g.Field(name); v != nil {
			fields = append(fields, field{label(name), t.source(v)})
		}
	}
	return fields
}

// source lays out a document. Unlike evidence, it has paragraphs and images.
func (t *typist) source(v any) (n node) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			n.Items = append(n.Items, t.source(item))
		}
	case map[string]any:
		for _, key := range sortedKeys(v) {
			n.Fields = append(n.Fields, field{label(key), t.source(v[key])})
		}
	default:
		if s := word(v); strings.HasPrefix(s, "data:image/") {
			n.Image = new(newImage(s))
		} else {
			n.Text = t.text(s)
		}
	}
	return n
}
