package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/viewer"
)

type reportCommand struct {
	Ref    string `arg:"" name:"run" hint:"last" help:"A run's id or name, or \"last\"."`
	Output string `short:"o" required:"" placeholder:"FILE" help:"The HTML file to write; - is standard output."`
	Groups int    `default:"200" placeholder:"N" range:"0.." help:"Include at most N groups in full, favouring failed, conflicted and extreme ones."`
	storeFlag
}

func (*reportCommand) Help() string {
	return `The file needs no server and no network. It holds the text of the groups that it includes.
"assay serve" shows every group of every run, at its own address.

Examples:

  assay report last -o run.html
  assay report 12 -o run.html --groups 1000`
}

func (c *reportCommand) Run(ctx context.Context) error {
	s, run, err := c.openRun(ctx, c.Ref)
	if err != nil {
		return err
	}
	defer s.Close()
	if sameFile(s.String(), c.Output) {
		return usagef("-o %s: it would overwrite the store; name another file", c.Output)
	}
	out, err := createOutput(c.Output)
	if err != nil {
		return err
	}
	defer out.discard()
	groups, err := viewer.Write(ctx, out, s, run, min(c.Groups, run.Results))
	if err == nil {
		err = out.commit()
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "Wrote run %d to %s, with %s of its %s.\n", run.ID, prose.Printable(out.name), prose.Number(groups), prose.Count(run.Results, "group"))
	}
	return err
}
