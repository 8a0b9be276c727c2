package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/viewer"
)

// viewCommand is `assay report`.
type viewCommand struct {
	Ref    string `arg:"" name:"run" help:"A run's id or name, or \"last\"."`
	Output string `short:"o" required:"" placeholder:"FILE" help:"The HTML file to write; - is standard output."`
	Groups int    `default:"200" placeholder:"N" help:"Include at most N groups in full, favouring failed, conflicted and extreme ones (default: ${default})."`
	Store  string `default:".assay" placeholder:"PATH|URL" help:"The store's folder, file or postgres:// URL (default: ${default})."`
}

func (*viewCommand) Help() string {
	return `The file needs no server and no network. It holds the text of the groups that it includes.
"assay serve" shows every group of every run, at its own address.

Examples:

  assay report last -o run.html
  assay report 12 -o run.html --groups 1000`
}

func (c *viewCommand) Run(ctx context.Context) error {
	if c.Groups < 0 {
		return usagef("--groups must be 0 or more")
	}
	s, err := (&runsCommand{Store: c.Store}).open(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	if sameFile(s.String(), c.Output) {
		return usagef("the report would overwrite the store; give -o another file")
	}
	run, err := s.Run(ctx, c.Ref)
	if errors.Is(err, store.ErrNoRun) {
		return noSuchRun(c.Ref)
	} else if err != nil {
		return err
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
