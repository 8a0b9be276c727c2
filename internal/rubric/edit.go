package rubric

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

// The operations of an [Edit].
const (
	Add    = "add"
	Modify = "modify"
	Delete = "delete"
)

// Limits on what edits may make. A rubric that is already past one can still be edited, but not made larger.
const (
	maxRules     = 40
	MaxRuleRunes = 600
)

// An Edit changes one rule. A deletion needs no Text.
type Edit struct {
	Reason string `json:"reason,omitempty"`
	Op     string `json:"op"`
	ID     string `json:"id"`
	Text   string `json:"text,omitempty"`
}

// EditSchema returns the form in which a model writes an [Edit].
func EditSchema() *llm.Schema {
	return llm.Object(
		llm.Field("reason", llm.Text("the cause of error that this removes")),
		llm.Field("op", llm.Enum(Add, Modify, Delete)),
		llm.Field("id", llm.Text("the rule's id; for add, a new one of a word or two")),
		llm.Field("text", llm.Text("the whole rule, as a general principle; empty for delete")),
	)
}

// Apply returns the version that some edits, taken in order, make of this one.
// It is an error if any edit does not fit, or if together they change nothing.
func (r *Rubric) Apply(edits ...Edit) (*Rubric, error) {
	child := &Rubric{Rules: slices.Clone(r.Rules), Parent: r.Hash()}
	for _, e := range edits {
		if err := child.apply(e.Tidy()); err != nil {
			return nil, err
		}
	}
	switch n := len(child.Rules); {
	case slices.Equal(child.Rules, r.Rules):
		return nil, errors.New("the edits change nothing")
	case n == 0:
		return nil, errors.New("the edits leave no rule")
	case n > max(maxRules, len(r.Rules)):
		return nil, fmt.Errorf("the edits make %d rules, and the limit is %d", n, maxRules)
	}
	return child, nil
}

// Tidy returns the edit as it is applied. Its text becomes one line that holds
// no control character, fence or special token, since it will instruct a judge.
func (e Edit) Tidy() Edit {
	e.Op = strings.ToLower(strings.TrimSpace(e.Op))
	e.ID = strings.ToLower(strings.Join(words(strings.TrimRight(e.ID, ":： ")), "_"))
	if e.Text = judge.Defuse(strings.Join(words(e.Text), " ")); e.Op == Delete {
		e.Text = ""
	}
	return e
}

// Named is [Edit.Tidy] for a model's edit. A new rule's id is only a name, so a faulty one is mended.
func (e Edit) Named() Edit {
	if e = e.Tidy(); e.Op == Add {
		e.ID = validPart.FindString(strings.Join(validPart.FindAllString(e.ID, -1), ""))
	}
	return e
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

var validPart = regexp.MustCompile(idPattern)

func (r *Rubric) apply(e Edit) error {
	at, name, longest := r.Index(e.ID), fmt.Sprintf("%q", prose.Shorten(e.ID, 60)), MaxRuleRunes
	if at >= 0 {
		longest = max(longest, utf8.RuneCountInString(r.Rules[at].Text))
	}
	twin := slices.IndexFunc(r.Rules, func(rule Rule) bool { return rule.ID != e.ID && strings.EqualFold(rule.Text, e.Text) })
	switch {
	case e.Op != Add && e.Op != Modify && e.Op != Delete:
		return fmt.Errorf("%q is no edit; write add, modify or delete", prose.Shorten(e.Op, 60))
	case e.Op != Add && at < 0:
		return fmt.Errorf("there is no rule %s to %s", name, e.Op)
	case e.Op == Delete:
		r.Rules = slices.Delete(r.Rules, at, at+1)
	case e.ID == "" || validPart.FindString(e.ID) != e.ID:
		return fmt.Errorf("%s is no id; use 1 to 40 letters, digits, dots, hyphens or underscores", name)
	case e.Op == Add && at >= 0:
		return fmt.Errorf("there is already a rule %s; modify it, or add one with another id", name)
	case e.Text == "":
		return fmt.Errorf("the rule %s has no text", name)
	case utf8.RuneCountInString(e.Text) > longest:
		return fmt.Errorf("the rule %s is longer than the limit of %d characters", name, MaxRuleRunes)
	case twin >= 0:
		return fmt.Errorf("the rule %s repeats the rule %q", name, r.Rules[twin].ID)
	case e.Op == Add:
		r.Rules = append(r.Rules, Rule{e.ID, e.Text})
	default:
		r.Rules[at].Text = e.Text
	}
	return nil
}
