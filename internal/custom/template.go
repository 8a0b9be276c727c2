package custom

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// A template is a request's body, in which a string such as "$response" stands
// for a value of the row. Whole values are replaced and none is read again, so
// a row's text can neither change the request's shape nor name another field.
type template struct {
	root part
	// perGroup repeats each outermost list of one item, for every rollout.
	perGroup bool
	names    []string
}

// A part builds one value of a request.
type part func(*filling) any

// A filling is one request under construction.
type filling struct {
	group *assay.Group
	some  []assay.Rollout
	// rollout is the one that names refer to, or nil for the group as a whole.
	rollout *assay.Rollout
	lacking string
}

// groupValues and rolloutValues are the names that are not columns.
var (
	groupValues = map[string]func(*assay.Group) any{
		"reference":   func(g *assay.Group) any { return g.Reference },
		"prompt_text": func(g *assay.Group) any { return reward.Contents(g.Prompt) },
		"prompt": func(g *assay.Group) any {
			if isConversation(g) {
				return messages(g.Prompt)
			}
			return reward.Contents(g.Prompt)
		},
	}
	rolloutValues = map[string]func(*assay.Group, *assay.Rollout) any{
		"response": func(_ *assay.Group, r *assay.Rollout) any { return r.Text },
		"query":    func(g *assay.Group, r *assay.Rollout) any { return reward.Contents(g.Prompt) + r.Text },
		"messages": func(g *assay.Group, r *assay.Rollout) any { return append(messages(g.Prompt), turns(r)...) },
		"reply": func(_ *assay.Group, r *assay.Rollout) any {
			reply, _ := reward.Reply(r.Text)
			return reply
		},
	}
)

func compile(body map[string]any, perGroup bool) (_ *template, err error) {
	t := &template{perGroup: perGroup}
	if t.root, err = t.compile(body, !perGroup); err == nil && len(t.names) == 0 {
		err = errors.New("it sends nothing of the row; add a field such as response: $response")
	}
	return t, err
}

// compile reads one value. oneRollout says that it is about a single rollout.
func (t *template) compile(v any, oneRollout bool) (part, error) {
	switch v := v.(type) {
	case string:
		return t.compileText(v, oneRollout)
	case []any:
		return t.compileList(v, oneRollout)
	case map[string]any:
		keys := slices.Sorted(maps.Keys(v))
		values := make([]any, len(keys))
		for i, key := range keys {
			values[i] = v[key]
		}
		parts, err := t.compileAll(values, oneRollout)
		return func(f *filling) any {
			object := make(map[string]any, len(keys))
			for i, key := range keys {
				object[key] = parts[i](f)
			}
			return object
		}, err
	}
	return constant(v), nil
}

func constant(v any) part { return func(*filling) any { return v } }

func (t *template) compileAll(values []any, oneRollout bool) (parts []part, err error) {
	parts = make([]part, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		parts[i], err = t.compile(values[i], oneRollout)
	}
	return parts, err
}

func (t *template) compileList(items []any, oneRollout bool) (part, error) {
	named := len(t.names)
	parts, err := t.compileAll(items, oneRollout || len(items) == 1)
	if repeats := !oneRollout && len(items) == 1 && len(t.names) > named; repeats {
		return func(f *filling) any {
			list := make([]any, len(f.some))
			for i := range list {
				f.rollout = &f.some[i]
				list[i] = parts[0](f)
			}
			f.rollout = nil
			return list
		}, err
	}
	return func(f *filling) any {
		list := make([]any, len(parts))
		for i, item := range parts {
			list[i] = item(f)
		}
		return list
	}, err
}

func (t *template) compileText(text string, oneRollout bool) (part, error) {
	name, ok := strings.CutPrefix(text, "$")
	if !ok || strings.HasPrefix(name, "$") {
		return constant(name), nil
	}
	name, optional := strings.CutSuffix(name, "?")
	switch {
	case name == "" || strings.ContainsAny(name, "${}\n"):
		return nil, fmt.Errorf("%.60q names no field; a value is one name such as $response, or starts with $$ for a dollar sign", text)
	case rolloutValues[name] != nil && !oneRollout:
		return nil, fmt.Errorf("a group has several of $%s; put it in a list of one item, as in [$%[1]s]", name)
	}
	t.names = append(t.names, name)
	return func(f *filling) any {
		v := f.value(name)
		if v == nil && !optional {
			f.lacking = cmp.Or(f.lacking, name)
		}
		return v
	}, nil
}

// fill returns the request about some rollouts, and the first required name
// that has no value, or "".
func (t *template) fill(g *assay.Group, some []assay.Rollout) (body map[string]any, lacking string) {
	f := &filling{group: g, some: some}
	if !t.perGroup {
		f.rollout = &some[0]
	}
	body = t.root(f).(map[string]any)
	return body, f.lacking
}

func (f *filling) value(name string) any {
	if of := groupValues[name]; of != nil {
		return of(f.group)
	}
	if of := rolloutValues[name]; of != nil {
		return of(f.group, f.rollout)
	}
	if f.rollout != nil {
		if v, ok := f.rollout.Field(name); ok {
			return v
		}
	}
	v, _ := f.group.Field(name)
	return v
}
