package engine

import (
	"cmp"
	"embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/settings"
)

//go:embed recipes/*.yaml
var builtins embed.FS

// Recipes lists the names of the built-in recipes, sorted.
func Recipes() []string {
	entries, _ := builtins.ReadDir("recipes")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".yaml")
	}
	slices.Sort(names)
	return names
}

// Recipe returns the text of a built-in recipe, whose first line is a comment
// that says what it is for. An error is a [*RecipeError].
func Recipe(name string) ([]byte, error) {
	text, err := builtins.ReadFile("recipes/" + strings.ToLower(name) + ".yaml")
	if err != nil {
		return nil, &RecipeError{Recipe: name, Problem: "no built-in recipe has this name; " + settings.Suggest(name, Recipes())}
	}
	return text, nil
}

// Load builds an engine from a recipe file or, if there is no such file, from
// the built-in recipe of that name. An error is a [*RecipeError].
func Load(fileOrName string, opts Options) (*Engine, error) {
	text, dir, err := find(fileOrName)
	if err != nil {
		return nil, err
	}
	return newEngine(fileOrName, dir, text, opts)
}

// Stock gives a kit the models and the sandbox of a recipe, which for this
// needs no rewards. An error is a [*RecipeError].
func Stock(k *kit.Kit, fileOrName string) error {
	text, dir, err := find(fileOrName)
	if err != nil {
		return err
	}
	root, err := settings.Parse(text)
	var keys any = new(kitKeys)
	if root.Get("rewards").Present() {
		keys = new(recipeKeys)
	}
	if err := cmp.Or(err, root.Decode(keys), kit.CheckKeys(root), checkRewards(root.Get("rewards")), k.Stock(root, dir)); err != nil {
		return recipeError(fileOrName, err)
	}
	return nil
}

// checkRewards finds an unknown type or key in rewards that will not be built.
func checkRewards(rewards settings.Node) error {
	entries, err := rewards.Entries()
	for _, node := range entries {
		for column := new(columnKeys); node.Present() && err == nil; node, column = node.Get("fallback"), nil {
			var t rewardType
			if t, err = typeOf(node, rewardTypes); err == nil {
				err = decodeReward(node, new(scorerKeys), t.settings(), column)
			}
		}
	}
	return err
}

// find returns a recipe's text, and the folder that its files are relative to.
func find(fileOrName string) (text []byte, dir string, err error) {
	if text, err = readRecipe(fileOrName); err == nil {
		return text, filepath.Dir(fileOrName), nil
	}
	if text, err := Recipe(fileOrName); err == nil {
		return text, "", nil
	}
	problem := err.Error()
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		problem = path.Err.Error()
	}
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(fileOrName, `./\`) {
		problem = "no such file or built-in recipe; " + settings.Suggest(fileOrName, Recipes())
	} else {
		problem += "; give a recipe file, such as `assay init` writes, or a name from `assay recipes`"
	}
	return nil, "", &RecipeError{Recipe: fileOrName, Problem: problem}
}

func readRecipe(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, settings.MaxBytes+1))
}
