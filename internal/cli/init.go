package cli

import (
	_ "embed"
	"fmt"
	"os"
)

//go:embed starter.yaml
var starter string

type initCommand struct {
	File  string `arg:"" default:"recipe.yaml" placeholder:"FILE" help:"Where to write it; - is standard output."`
	Force bool   `help:"Replace the file if it exists."`
}

func (*initCommand) Help() string {
	return `Example:

  assay init && assay score rollouts.jsonl --recipe recipe.yaml`
}

func (c *initCommand) Run() error {
	if info, err := os.Stat(c.File); err == nil && info.Mode().IsRegular() && !c.Force {
		return usagef("%s exists; name another file, or replace it with --force", c.File)
	}
	if err := writeFile(c.File, starter); err != nil {
		return err
	}
	if c.File != standardStream {
		fmt.Fprintf(os.Stderr, "Wrote %[1]s. Next: assay score ROLLOUTS --recipe %[1]s\n", c.File)
	}
	return nil
}
