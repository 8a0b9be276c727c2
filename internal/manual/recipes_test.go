package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/assay/assay/engine"
)

// recipeFiles are those that the manual's recipes name. Its comment has their variables.
const recipeFiles = "testdata/recipes.txtar"

// Loading a recipe starts no process and asks no server.
func TestRecipesLoad(t *testing.T) {
	given, err := txtar.ParseFile(recipeFiles)
	if err != nil {
		t.Fatal(err)
	}
	for variable := range strings.FieldsSeq(string(given.Comment)) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	all, dir := pages(t), t.TempDir()
	if err := txtar.Write(given, dir); err != nil {
		t.Fatal(err)
	}
	for _, p := range all {
		for i, b := range p.blocks {
			if b.language != "yaml" || isUsed(b, p.blocks[i+1:]) {
				continue
			}
			files := complete(b.text)
			for name, text := range files {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			if e, err := engine.Load(filepath.Join(dir, "recipe.yaml"), engine.Options{}); err != nil {
				t.Errorf("%s: %v, in\n%s", b.place(0), err, files["recipe.yaml"])
			} else {
				e.Close()
			}
		}
	}
}

// isUsed reports whether a block is saved as a file that a later command loads.
func isUsed(b block, later []block) bool {
	name := fileName.FindStringSubmatch(b.text)
	return name != nil && slices.ContainsFunc(later, func(b block) bool { return b.language == "sh" && strings.Contains(b.text, name[1]) })
}

var modelNames = regexp.MustCompile(`\b(?:model|solver): (\w+|\[.*?\])`)

// complete returns the files of a recipe, given a part of one. It adds only what the page left out.
func complete(part string) map[string]string {
	has := func(keys string) bool { return regexp.MustCompile(`(?m)^(` + keys + `):`).MatchString(part) }
	switch {
	case has("resources"):
		return map[string]string{"listed/resources.yaml": part, "recipe.yaml": "rewards: {quality: {type: skill, skill: listed}}"}
	case has("when"):
		part = "rewards:\n  correct:\n    type: math\n    " + part
	case has("rewards"):
	case has("advantage|models|sandbox"):
		part += "rewards: {correct: {type: math}}\n"
	default:
		part = "rewards:\n" + regexp.MustCompile(`(?m)^.`).ReplaceAllString(part, "  $0")
	}
	if named := modelNames.FindAllStringSubmatch(part, -1); named != nil && !has("models") {
		part += "models:\n"
		for _, found := range named {
			for name := range strings.SplitSeq(strings.Trim(found[1], "[]"), ", ") {
				part += "  " + name + `: {url: "${JUDGE_URL}"}` + "\n"
			}
		}
	}
	return map[string]string{"recipe.yaml": part}
}
