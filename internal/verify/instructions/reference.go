package instructions

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// readReference reads IFEval's two parallel lists, of ids and of arguments.
// Arguments that a rule does not take are ignored, since tables pad every row
// with all the arguments of all rules.
func readReference(reference any) ([]constraint, error) {
	label := reward.Structured(reference)
	// open-instruct wraps the object, or its text, in a list.
	if list, ok := label.([]any); ok && len(list) == 1 {
		label = reward.Structured(list[0])
	}
	object, _ := label.(map[string]any)
	ids := listOf(object["instruction_id_list"])
	if len(ids) == 0 {
		ids = listOf(object["instruction_id"])
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf(`found %s, want {"instruction_id_list": […], "kwargs": […]} with at least one id`, reward.Show(reference))
	}
	kwargs := listOf(object["kwargs"])
	if len(kwargs) == 0 {
		kwargs = make([]any, len(ids))
	}
	if len(kwargs) != len(ids) {
		return nil, fmt.Errorf("has %s but kwargs for %d", count(len(ids), "id"), len(kwargs))
	}
	constraints := make([]constraint, len(ids))
	for i, id := range ids {
		values, ok := reward.Structured(kwargs[i]).(map[string]any)
		if !ok && !reward.Absent(kwargs[i]) {
			return nil, fmt.Errorf("the kwargs of %s are %s, want an object or null", reward.Show(id), reward.Show(kwargs[i]))
		}
		var err error
		if constraints[i], err = newConstraint(id, &arguments{values: values}); err != nil {
			return nil, err
		}
	}
	return constraints, nil
}

// readRecipe reads a list whose items are ids, or mappings of "id" and
// arguments. Like any unknown key in a recipe, a stray argument is an error.
func readRecipe(setting any) ([]constraint, error) {
	var constraints []constraint
	for _, item := range listOf(setting) {
		values := asMapping(item)
		if values["id"] == nil {
			return nil, fmt.Errorf("%s has no id; write it as {id: keywords:existence, keywords: [sun]}", reward.Show(item))
		}
		a := &arguments{values: values, read: []string{"id"}}
		c, err := newConstraint(values["id"], a)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if !slices.Contains(a.read, name) {
				return nil, fmt.Errorf("%s takes no %s; %s", c.id, quote(name), settings.Suggest(name, a.read))
			}
		}
		constraints = append(constraints, c)
	}
	if constraints == nil {
		return nil, errors.New("name at least one constraint")
	}
	return constraints, nil
}

// asMapping returns a recipe's item as a mapping, in which a bare id is "id".
func asMapping(item any) map[string]any {
	values, ok := item.(map[string]any)
	if !ok {
		return map[string]any{"id": item}
	}
	// Our YAML parser reads [startend:quotation] as [{startend: quotation}].
	for family, v := range values {
		if name, ok := v.(string); ok && len(values) == 1 && rules[family+":"+name] != nil {
			return map[string]any{"id": family + ":" + name}
		}
	}
	return values
}

func newConstraint(id any, a *arguments) (constraint, error) {
	name, _ := id.(string)
	rule, ok := rules[name]
	if !ok {
		// The list of all valid ids is too long to repeat in every score.
		nearest, _, _ := strings.Cut(settings.Suggest(name, slices.Sorted(maps.Keys(rules))), " (valid")
		return constraint{}, fmt.Errorf("unknown instruction id %s; %s", reward.Show(id), nearest)
	}
	check := rule(a)
	if a.err != nil {
		return constraint{}, fmt.Errorf("%s: %w", name, a.err)
	}
	return constraint{name, check}, nil
}

// listOf returns the items of a list or of its text, none for an absent value,
// and any other value as a list of one.
func listOf(v any) []any {
	if reward.Absent(v) {
		return nil
	}
	if _, isText := v.(string); isText {
		v = reward.Structured(v)
	}
	if list, ok := v.([]any); ok {
		return list
	}
	return []any{v}
}
