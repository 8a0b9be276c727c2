package jsonx

import (
	"maps"
	"slices"
	"strings"
)

// Objects returns the objects in a list, and nil for any other value.
func Objects(v any) (objects []map[string]any) {
	items, _ := v.([]any)
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// Lowered returns a copy of an object with its keys in lower case. It is empty
// for any other value. Of keys that differ only in case, the last in order wins.
func Lowered(v any) map[string]any {
	object, _ := v.(map[string]any)
	lower := make(map[string]any, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		lower[strings.ToLower(key)] = object[key]
	}
	return lower
}
