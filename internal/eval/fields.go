package eval

import (
	"maps"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// field finds a column as a recipe does: by a dotted path, in any letter case.
func field(fields map[string]any, path string) any {
	v, _ := assay.Field(fields, path)
	return v
}

func has(fields map[string]any, path string) bool {
	_, ok := assay.Field(fields, path)
	return ok
}

// text returns the first of some columns that has a scalar, as text.
func text(fields map[string]any, paths ...string) string {
	for _, path := range paths {
		if s, _ := reward.Text(field(fields, path)); strings.TrimSpace(s) != "" {
			return strings.TrimSpace(s)
		}
	}
	return ""
}

// without returns a copy of fields that lacks some columns, found as by [field].
func without(fields map[string]any, paths ...string) map[string]any {
	rest := maps.Clone(fields)
	for _, path := range paths {
		head, tail, _ := strings.Cut(path, ".")
		for key, v := range rest {
			if strings.EqualFold(key, path) {
				delete(rest, key)
			} else if inner, ok := v.(map[string]any); ok && strings.EqualFold(key, head) {
				rest[key] = without(inner, tail)
			}
		}
	}
	return rest
}
