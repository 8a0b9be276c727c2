package cli

import (
	_ "embed"
	"fmt"
	"os"
)

//go:embed starter.yaml
var starter []byte

type initCommand struct {
	File  string `arg:"" default:"recipe.yaml" help:"Where to write it, or - for standard output (default: recipe.yaml)."`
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
	out, err := createOutput(c.File)
	if err != nil {
		return err
	}
	defer out.discard()
	if _, err := out.Write(starter); err != nil {
		return err
	}
	if err := out.commit(); err != nil {
		return err
	}
	if c.File != standardStream {
		fmt.Fprintf(os.Stderr, "Wrote %[1]s. Next: assay score ROLLOUTS --recipe %[1]s\n", c.File)
	}
	return nil
}
