package cli

import (
	"bytes"
	"fmt"
	"os"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/settings"
)

type recipesCommand struct {
	Name   string `arg:"" optional:"" hint:"${recipes}" help:"The built-in recipe to print."`
	Keys   bool   `xor:"show" help:"Describe every reward type and recipe key."`
	Rubric string `xor:"show" placeholder:"NAME" hint:"${rubrics}" help:"Print a built-in meta-rubric of the pairwise judge, to edit."`
	Schema bool   `xor:"show" help:"Print the JSON Schema of a recipe."`
}

func (*recipesCommand) Help() string {
	return `Examples:

  assay recipes                              list them
  assay recipes math-concise > recipe.yaml   start from one
  assay recipes --schema > recipe.schema.json`
}

func (c *recipesCommand) Run() (err error) {
	var text []byte
	switch {
	case c.Name != "" && (c.Keys || c.Schema || c.Rubric != ""):
		return usagef("give a recipe's name or a flag, not both")
	case c.Rubric != "":
		rubric, ok := pairwise.Rubric(c.Rubric)
		if text = []byte(rubric); !ok {
			return usagef("--rubric %s: no built-in one has that name; %s", c.Rubric, settings.Suggest(c.Rubric, pairwise.Rubrics()))
		}
	case c.Keys:
		text = []byte(engine.Keys())
	case c.Schema:
		text = engine.Schema()
	case c.Name != "":
		text, err = engine.Recipe(c.Name)
	default:
		text, err = listRecipes()
	}
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

func listRecipes() (list []byte, err error) {
	names, width := engine.Recipes(), 0
	for _, name := range names {
		width = max(width, len(name))
	}
	for _, name := range names {
		text, err := engine.Recipe(name)
		if err != nil {
			return nil, err
		}
		comment, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("# ")), []byte("\n"))
		list = append(list, prose.Wrap(fmt.Sprintf("%-*s  ", width, name), string(comment))...)
	}
	return list, nil
}
