package judge

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// maxFileBytes bounds a prompt, rubric or table that a recipe names.
const maxFileBytes = 32 << 20

// ReadFile reads a text file that a recipe names under a key, relative to the recipe.
func ReadFile(env reward.Env, key, name string) (string, error) {
	f, err := os.Open(env.Path(name))
	if err != nil {
		return "", settings.Errorf(key, "%v; a path is relative to the recipe's folder", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err == nil && len(data) > maxFileBytes {
		err = fmt.Errorf("%s is larger than the limit of 32 MiB", name)
	}
	if err != nil {
		return "", settings.Errorf(key, "%v", err)
	}
	return settings.Text(data), nil
}

// Instructions starts a prompt with the file that a recipe names under a key
// or, if it names none, with our own text.
func Instructions(env reward.Env, key, file, ours string) (Prompt, error) {
	if file == "" {
		return NewPrompt(ours), nil
	}
	text, err := ReadFile(env, key, file)
	if err == nil && strings.TrimSpace(text) == "" {
		err = settings.Errorf(key, "%s is empty", file)
	}
	return NewPrompt(text), err
}
