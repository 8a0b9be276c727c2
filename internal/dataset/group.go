package dataset

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
)

// group builds the group of a row that holds a list of responses.
func (r *Reader) group(row row) (*assay.Group, error) {
	list := row.values[responses].([]any)
	if err := r.checkSize(row, len(list)); err != nil {
		return nil, err
	}
	if isColumnwise(row.values[prompt], len(list)) {
		return nil, row.reject("invalid field", "%s: found a list of texts, one for each response, as if this were a table stored by columns; write one object for each row", row.column(prompt).name)
	}
	for of := tokens; of < numRoles; of++ {
		if row.values[of] == nil {
			continue
		}
		values, ok := spread(of, row.values[of], len(list))
		switch name := row.column(of).name; {
		case !ok:
			r.notes.addf("did not read %s from %q, which has no value for each response", of, name)
		case len(values) != len(list):
			return nil, row.reject("invalid field", "%s: found %d values for %d responses; give one for each, or pass --map %s=", name, len(values), len(list), of)
		default:
			list = attach(list, of, name, values)
		}
	}
	return r.parse(row, row.fields, list)
}

// isColumnwise reports whether a prompt is really the prompts of n rows.
func isColumnwise(prompts any, n int) bool {
	list, _ := prompts.([]any)
	if len(list) != n || n < 2 {
		return false
	}
	_, isText := list[0].(string)
	return isText
}

func (r *Reader) checkSize(first row, n int) error {
	if n <= r.opts.MaxResponses {
		return nil
	}
	return first.reject("too many responses", "the group has %d, over the limit of %d; raise --max-responses", n, r.opts.MaxResponses)
}

// spread returns a role's value for each of n responses, or false if v is
// about the group as a whole. A list of another length is left as it is.
func spread(of role, v any, n int) ([]any, bool) {
	if object, ok := v.(map[string]any); ok && of == rewards {
		return transpose(object, n)
	}
	return asList(v, n)
}

// asList lets a lone value stand for the list of a group of one.
func asList(v any, n int) ([]any, bool) {
	if list, ok := v.([]any); ok {
		return list, true
	}
	return []any{v}, n == 1
}

// transpose turns {name: [a value for each response]} into an object for each.
func transpose(byName map[string]any, n int) ([]any, bool) {
	objects := make([]any, n)
	for i := range objects {
		objects[i] = make(map[string]any, len(byName))
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		v := nullForNaN(byName[name])
		if v == nil {
			continue
		}
		values, ok := asList(v, n)
		if _, isText := v.(string); isText {
			// Text such as "timeout" in place of the list must not cost the other rewards.
			if _, isNumber := assay.Number(v); !isNumber {
				values, ok = slices.Repeat(values, n), true
			}
		}
		if !ok || len(values) != n {
			return values, ok
		}
		for i, v := range values {
			objects[i].(map[string]any)[name] = v
		}
	}
	return objects, true
}

// attach returns the responses as objects, each with its value of a role.
// What a response says of itself comes first.
func attach(list []any, of role, columnName string, values []any) []any {
	attached := make([]any, len(list))
	for i, response := range list {
		object, v := asObject(response), values[i]
		if of == rewards && v != nil {
			v = mergeRewards(columnName, v, object[of.String()])
		} else if own := object[of.String()]; own != nil {
			v = own
		}
		if v != nil {
			object[of.String()] = v
		}
		attached[i] = object
	}
	return attached
}

// asObject returns a response in the form that can carry more, as a copy.
func asObject(response any) map[string]any {
	switch v := response.(type) {
	case map[string]any:
		return maps.Clone(v)
	case []any:
		return map[string]any{"messages": v}
	}
	return map[string]any{"text": response}
}

// mergeRewards lays a response's own rewards over those from a column. A bare
// number is a reward named after the column.
func mergeRewards(columnName string, v, own any) any {
	ownObject, isObject := own.(map[string]any)
	if own != nil && !isObject {
		return own // for ParseGroup to refuse
	}
	merged := map[string]any{}
	if object, ok := v.(map[string]any); ok {
		maps.Copy(merged, object)
	} else {
		merged[strings.TrimRight(columnName, "_*")] = v
	}
	maps.Copy(merged, ownObject)
	return merged
}

// parse sets the contract's keys in fields and reads the group from them.
func (r *Reader) parse(row row, fields map[string]any, list []any) (*assay.Group, error) {
	fields[responses.String()] = list
	var roleless [numRoles]any // columns with a role's name, but not the role
	for _, of := range []role{id, step, prompt, reference} {
		key, v := of.String(), row.values[of]
		if !row.column(of).exists() {
			roleless[of] = fields[key]
		}
		if v != nil || fields[key] != nil {
			fields[key] = v
		}
	}
	r.moveImages(row, fields)
	fields, err := r.embed(row, fields)
	if err != nil {
		return nil, err
	}
	g, err := assay.ParseGroup(fields)
	if err != nil {
		return nil, row.invalid(err)
	}
	for of, v := range roleless {
		if v != nil {
			fields[role(of).String()] = v
		}
	}
	return g, nil
}

// invalid rejects a row that ParseGroup refused.
func (r *row) invalid(err error) error {
	detail := err.Error()
	if r.single { // its one response is in no list
		detail = strings.TrimPrefix(detail, "responses[0].")
	}
	return r.reject("invalid field", "%s", detail)
}
