package pin

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Schema returns the promises of a decoded JSON Schema or OpenAPI document: a
// line for each object with its plain values, and one for each value of an
// enum. Prose is left out. A property's line says whether it is required, so
// that to require one later is a change.
func Schema(path string, node map[string]any) []string { return schema(path, node) }

func schema(path string, node map[string]any, facts ...string) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(node)) {
		object, isObject := node[key].(map[string]any)
		list, isList := node[key].([]any)
		switch {
		case key == "description" || key == "summary" || key == "title", key == "required" && isList:
		case key == "properties":
			required, _ := node["required"].([]any)
			for name, property := range object {
				need := "optional"
				if slices.Contains(required, any(name)) {
					need = "required"
				}
				lines = append(lines, schema(path+"."+name, property.(map[string]any), need)...)
			}
		case key == "enum":
			for _, value := range list {
				lines = append(lines, fmt.Sprintf("%s = %v", path, value))
			}
		case isObject && key != "default", isObject && strings.HasSuffix(path, " responses"):
			lines = append(lines, schema(path+" "+key, object)...)
		case len(list) > 0 && isMap(list[0]):
			for i, item := range list {
				lines = append(lines, schema(path+" "+key+"["+strconv.Itoa(i)+"]", item.(map[string]any))...)
			}
		default:
			text, _ := json.Marshal(node[key])
			facts = append(facts, key+"="+string(text))
		}
	}
	if len(facts) > 0 || len(lines) == 0 {
		lines = append(lines, strings.TrimSpace(path+": "+strings.Join(facts, " ")))
	}
	return lines
}

func isMap(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}
