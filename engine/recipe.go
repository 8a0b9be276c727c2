package engine

import (
	"errors"

	"github.com/assay/assay/internal/engine"
)

// Recipes lists the names of the built-in recipes, sorted.
func Recipes() []string { return engine.Recipes() }

// Recipe returns the text of a built-in recipe, whose first line is a comment
// that says what it is for. An error is a [*RecipeError].
func Recipe(name string) ([]byte, error) {
	text, err := engine.Recipe(name)
	return text, exported(err)
}

// Schema returns the JSON Schema of a recipe, for editors and validators.
func Schema() []byte { return engine.Schema() }

// A RecipeError is a fault in a recipe, or a recipe that cannot be found.
type RecipeError struct {
	// Recipe is the file or name, and Line the line in it, or 0.
	Recipe string
	Line   int
	// Problem names the key, what was found and what to try.
	Problem string
}

func (e *RecipeError) Error() string { return (*engine.RecipeError)(e).Error() }

func exported(err error) error {
	if fault, ok := errors.AsType[*engine.RecipeError](err); ok {
		return (*RecipeError)(fault)
	}
	return err
}
