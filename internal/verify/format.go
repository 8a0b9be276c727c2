package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Format scores 1 when a response is exactly a sequence of tagged blocks:
// each once, in order, none blank, and only white space outside them.
type Format struct {
	Tags     []string `key:"tags" help:"The blocks' tags, in order. Without it they are the reference's tags, or else think and answer."`
	FreeText bool     `key:"free_text" help:"Requires untagged text after the last block. The default tags are then think alone."`
}

// New implements [reward.Settings].
func (f *Format) New(reward.Env) (assay.Scorer, error) {
	if f.Tags != nil {
		score, err := f.scorer(f.Tags)
		if err != nil {
			return nil, settings.Errorf("tags", "%v", err)
		}
		return reward.Pointwise(score), nil
	}
	usual := []string{"think", "answer"}
	if f.FreeText {
		usual = usual[:1]
	}
	scoreUsual, err := f.scorer(usual)
	if err != nil {
		return nil, err
	}
	return reward.Rule(func(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
		// Any other reference is meant for another reward.
		object, _ := reward.Structured(g.Reference).(map[string]any)
		if object["tags"] == nil {
			return scoreUsual, nil
		}
		var names []string
		for _, item := range asList(object["tags"]) {
			name, _ := item.(string)
			names = append(names, name)
		}
		score, err := f.scorer(names)
		if err != nil {
			return nil, reward.BadReference("tags %s: %v", reward.Show(object["tags"]), err)
		}
		return score, nil
	}), nil
}

// A tag is the two marks around a block.
type tag struct{ open, close string }

func (f *Format) scorer(names []string) (func(*assay.Rollout) assay.Score, error) {
	if len(names) == 0 {
		return nil, errors.New("name at least one tag")
	}
	tags := make([]tag, len(names))
	for i, name := range names {
		if name == "" || strings.ContainsAny(name, "</> \t\n,") {
			return nil, fmt.Errorf("%.60q is not a tag's name; write a list such as [think, answer]", name)
		}
		if slices.Contains(names[:i], name) {
			return nil, fmt.Errorf("%.60q is named twice, but each block may occur only once", name)
		}
		tags[i] = tag{"<" + name + ">", "</" + name + ">"}
	}
	return func(r *assay.Rollout) assay.Score {
		fault, where := f.fault(r.Text, tags)
		if fault == "" {
			return reward.Value(1, assay.Evidence{"reason": "has each block once and in order"})
		}
		score := reward.Wrong(fault)
		if where != "" {
			score.Evidence["extracted"] = reward.Excerpt(where)
		}
		return score
	}, nil
}

// fault returns the first way in which text breaks the format, and the text at
// fault if there is any.
func (f *Format) fault(text string, tags []tag) (fault, where string) {
	for _, t := range tags {
		if fault := t.miscounted(text); fault != "" {
			return fault, ""
		}
	}
	rest := strings.TrimSpace(text)
	for _, t := range tags {
		inside, ok := strings.CutPrefix(rest, t.open)
		if !ok {
			return "has something else where " + t.open + " should open", rest
		}
		if inside, rest, ok = strings.Cut(inside, t.close); !ok {
			return t.open + " closes before it opens", ""
		}
		if strings.TrimSpace(inside) == "" {
			return t.open + " is blank", ""
		}
		rest = strings.TrimSpace(rest)
	}
	switch {
	case f.FreeText && rest == "":
		return "has no text after the last block", ""
	case !f.FreeText && rest != "":
		return "has text after the last block", rest
	}
	return "", ""
}

// miscounted says which mark does not occur exactly once, or returns "".
func (t tag) miscounted(text string) string {
	for _, mark := range []string{t.open, t.close} {
		switch n := strings.Count(text, mark); {
		case n == 0:
			return "has no " + mark
		case n > 1:
			return fmt.Sprintf("has %s %d times", mark, n)
		}
	}
	return ""
}
