package engine

import (
	"embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	text, err := readRecipe(fileOrName)
	if err == nil {
		return newEngine(fileOrName, filepath.Dir(fileOrName), text, opts)
	}
	if text, err := Recipe(fileOrName); err == nil {
		return New(fileOrName, text, opts)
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
	return nil, &RecipeError{Recipe: fileOrName, Problem: problem}
}

func readRecipe(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, settings.MaxBytes+1))
}
