package dataset

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
)

// A column is where a row keeps a role's value. The zero column is none.
type column struct {
	// name is a key of the row, a dotted path into it, or a pattern for parts.
	name string
	// parts are the keys that a pattern stands for. "response_*" makes a list
	// of response_1, response_2…, and "rewards.*" an object of rewards.rm….
	parts []string
}

func (c column) exists() bool { return c.name != "" }

// keys returns the names that the value is read from.
func (c column) keys() []string {
	if c.parts != nil {
		return c.parts
	}
	return []string{c.name}
}

func (c column) value(fields map[string]any) any {
	switch {
	case !c.exists():
		return nil
	case c.parts == nil:
		v, _ := lookup(fields, c.name)
		return nullForNaN(v)
	case strings.HasSuffix(c.name, ".*"):
		object := make(map[string]any, len(c.parts))
		for _, key := range c.parts {
			object[key[len(c.name)-1:]] = fields[key]
		}
		return object
	}
	list := make([]any, len(c.parts))
	for i, key := range c.parts {
		list[i] = nullForNaN(fields[key])
	}
	return list
}

// lookup finds a dotted path just as a recipe's settings do.
func lookup(fields map[string]any, path string) (any, bool) {
	return assay.Field(fields, path)
}

// nullForNaN undoes the way data frames write an empty cell of any type.
func nullForNaN(v any) any {
	if n, ok := v.(json.Number); ok && n == "NaN" {
		return nil
	}
	return v
}

// families returns the columns that sets of keys make together.
func families(keys []string) (columns []column) {
	parts := map[string][]string{}
	for _, key := range keys {
		if stem, _, ok := strings.Cut(key, "."); ok && fold(stem) == rewards.String() {
			parts[stem+"."] = append(parts[stem+"."], key)
		} else if m := numbered.FindStringSubmatch(key); m != nil {
			parts[m[1]] = append(parts[m[1]], key)
		}
	}
	for stem, keys := range parts {
		slices.SortStableFunc(keys, func(a, b string) int {
			m, _ := strconv.Atoi(a[len(stem):])
			n, _ := strconv.Atoi(b[len(stem):])
			return cmp.Compare(m, n)
		})
		columns = append(columns, column{stem + "*", keys})
	}
	slices.SortFunc(columns, func(a, b column) int { return strings.Compare(a.name, b.name) })
	return columns
}

// stem returns the name without the end that makes it a pattern.
func (c column) stem() string {
	if c.parts == nil {
		return c.name
	}
	return strings.TrimRight(c.name, ".*")
}
