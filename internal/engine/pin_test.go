package engine

import (
	"encoding/json"
	"testing"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/pin"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/verify/code"
)

func TestRecipeKeysArePinned(t *testing.T) {
	var lines []string
	add := func(path string, keys ...any) {
		var schema map[string]any
		text, _ := json.Marshal(settings.Schema(keys...))
		if err := json.Unmarshal(text, &schema); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, pin.Schema(path, schema)...)
	}
	add("recipe", new(recipeKeys))
	add("model", new(llm.Config))
	add("sandbox", new(sandbox.Config))
	add("language", new(code.Language))
	add("reward", new(scorerKeys), new(columnKeys))
	for _, kind := range rewardTypes {
		add("type "+kind.name, kind.settings())
	}
	for _, name := range Recipes() {
		lines = append(lines, "built-in "+name)
	}
	pin.Check(t, "testdata/keys.txt", lines, *update)
}
