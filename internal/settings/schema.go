package settings

import "reflect"

// Schema returns the JSON Schema of a mapping that decodes into targets.
// A [Node] or any field accepts every value; the caller may narrow it.
func Schema(targets ...any) map[string]any {
	properties := map[string]any{}
	schema := map[string]any{"type": "object", "properties": properties, "additionalProperties": false}
	var required []any
	for _, f := range Fields(targets...) {
		property := f.schema(f.value.Type())
		property["description"] = f.Help
		if f.Default != "" {
			property["default"] = f.defaultNode().Value()
		}
		if f.Required {
			required = append(required, f.Key)
		}
		properties[f.Key] = property
	}
	if required != nil {
		schema["required"] = required
	}
	return schema
}

func (f Field) schema(t reflect.Type) map[string]any {
	schema := map[string]any{}
	switch t.Kind() {
	case reflect.Pointer:
		return f.schema(t.Elem())
	case reflect.Struct:
		if t != reflect.TypeFor[Node]() {
			return Schema(reflect.New(t).Interface())
		}
	case reflect.Slice:
		item := f.schema(t.Elem())
		schema["anyOf"] = []any{map[string]any{"type": "array", "items": item}, item}
	case reflect.String:
		schema["type"] = "string"
		if f.Enum != nil {
			schema["enum"] = f.Enum
		}
	case reflect.Int64, reflect.Uint64:
		schema["type"] = []string{"string", "number"}
	case reflect.Bool:
		schema["type"] = "boolean"
	case reflect.Int, reflect.Float64:
		schema["type"] = "number"
		if t.Kind() == reflect.Int {
			schema["type"] = "integer"
		}
		if f.Min != nil {
			schema["minimum"] = *f.Min
		}
		if f.Max != nil {
			schema["maximum"] = *f.Max
		}
	}
	return schema
}
