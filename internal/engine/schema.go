package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/verify/code"
)

// Schema returns the JSON Schema of a recipe, for editors and validators.
func Schema() []byte {
	ref := func(name string) map[string]any { return map[string]any{"$ref": "#/$defs/" + name} }
	property := func(schema map[string]any, key string) map[string]any {
		return schema["properties"].(map[string]any)[key].(map[string]any)
	}
	// Choosing by "type" lets an editor report the one branch that applies.
	variants := func(shared ...any) map[string]any {
		var names, branches []any
		for _, t := range rewardTypes {
			branch := settings.Schema(append([]any{t.settings()}, shared...)...)
			branch["description"] = t.summary
			maps.Copy(property(branch, "fallback"), ref("fallback"))
			if t.name == "code" {
				maps.Copy(property(branch, "languages"), map[string]any{"type": "object", "additionalProperties": settings.Schema(new(code.Language))})
			}
			names = append(names, t.name)
			branches = append(branches, map[string]any{
				"if":   map[string]any{"properties": map[string]any{"type": map[string]any{"const": t.name}}},
				"then": branch,
			})
		}
		return map[string]any{
			"type": "object", "required": []string{"type"}, "allOf": branches,
			"properties": map[string]any{"type": map[string]any{"enum": names}},
		}
	}

	schema := settings.Schema(new(recipeKeys))
	maps.Copy(property(schema, "rewards"), map[string]any{"type": "object", "minProperties": 1, "additionalProperties": ref("reward")})
	maps.Copy(property(schema, "models"), map[string]any{"type": "object", "additionalProperties": expandable(new(llm.Config))})
	maps.Copy(property(schema, "sandbox"), expandable(new(sandbox.Config)))
	schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	schema["title"] = "assay recipe"
	schema["$defs"] = map[string]any{
		"reward":   variants(new(scorerKeys), new(columnKeys)),
		"fallback": variants(new(scorerKeys)),
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err)
	}
	return append(text, '\n')
}

// expandable lets any of the values be text that names a variable.
func expandable(keys any) map[string]any {
	schema := settings.Schema(keys)
	properties := schema["properties"].(map[string]any)
	for key, property := range properties {
		properties[key] = map[string]any{
			"description": property.(map[string]any)["description"],
			"anyOf":       []any{property, map[string]any{"type": "string", "pattern": `\$\{`}},
		}
	}
	return schema
}

// Keys describes every recipe key and reward type, as text for a terminal.
func Keys() string {
	var b strings.Builder
	for i, s := range sections() {
		if i > 0 {
			b.WriteString("\n")
		}
		fmt.Fprintf(&b, "%s\n%s", s.title, settings.Help(s.fields))
	}
	return b.String()
}

// A section is a set of keys that are documented together.
type section struct {
	name, title string
	fields      []settings.Field
}

func sections() []section {
	all := []section{
		{"recipe", "At the top of a recipe", settings.Fields(new(recipeKeys))},
		{"advantage", "Under advantage", settings.Fields(new(advantageKeys))},
		{"weighting", "Under weighting", settings.Fields(new(weightingKeys))},
		{"reward", "In every reward", settings.Fields(new(scorerKeys), new(columnKeys))},
		{"model", "For each of the models", settings.Fields(new(llm.Config))},
		{"sandbox", "Under sandbox", settings.Fields(new(sandbox.Config))},
		{"language", "For each of the languages of a code reward", settings.Fields(new(code.Language))},
		{"judge", "In every reward that asks a chat model", settings.Fields(new(judge.Panel))},
	}
	for _, t := range rewardTypes {
		own := slices.DeleteFunc(settings.Fields(t.settings()), func(f settings.Field) bool { return f.Embedded })
		all = append(all, section{t.name, "type: " + t.name + ". " + t.summary, own})
	}
	return all
}
