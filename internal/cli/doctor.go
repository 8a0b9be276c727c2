package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

type doctorCommand struct {
	Recipe string `short:"r" default:"pairwise" placeholder:"FILE|NAME" hint:"${recipes}" help:"A recipe file, or a name from \"assay recipes\". If it has no models, the OPENAI_* variables name one."`
	sandboxFlag
}

func (*doctorCommand) Help() string {
	return `It makes about ten small calls to each model, and one with a long prompt. The exit code is 4 if a probe fails.

Example:

  assay doctor --recipe recipe.yaml`
}

func (c *doctorCommand) Run(ctx context.Context) error {
	e, err := engine.Load(c.Recipe, engine.Options{Log: os.Stderr, AllowUnconfined: c.AllowUnconfined})
	if err != nil {
		return err
	}
	defer e.Close()
	last, failures := "", 0
	e.Doctor(ctx, func(subject string, f llm.Finding) {
		if ctx.Err() != nil {
			return
		}
		if subject != last {
			last = subject
			fmt.Println(prose.Printable(subject))
		}
		mark := "ok"
		if f.Fatal {
			mark, failures = "FAIL", failures+1
		} else if f.Doubtful {
			mark = "warn"
		}
		fmt.Print(prose.Wrap(fmt.Sprintf("  %-4s  %-17s  ", mark, f.Name), f.Detail))
	})
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case failures > 0:
		return finding(prose.Count(failures, "probe") + " failed")
	case last == "":
		fmt.Println("The recipe is valid, and uses no model and runs no code.")
	}
	return nil
}
