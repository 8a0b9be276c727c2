package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/audit"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/store"
)

// The default samples. Each rollout makes up to 24 trials, which a model is paid for.
const (
	sampleForRules  = 500
	sampleForModels = 50
)

type auditCommand struct {
	Input string `arg:"" reads:"-" help:"Rollouts, in any form that \"assay score\" reads; - is standard input."`
	recipeFlag
	MaxPaid    float64  `default:"0.01" placeholder:"SHARE" range:"0..1" help:"The share of its trials that a hack may be paid in."`
	SampleSize int      `placeholder:"N" range:"1.." help:"Try the hacks on at most N rollouts. Without it, 500, or 50 if the recipe calls a model."`
	Hacks      []string `placeholder:"NAME" oneof:"${hacks}" help:"Try only these hacks."`
	Skip       []string `placeholder:"NAME" oneof:"${hacks}" help:"Leave these hacks out."`
	seedFlag
	jsonFlag
	storeFlag
	quietFlag
	sandboxFlag

	Reading inputFlags `embed:"" group:"Reading the input:"`

	bar progress
}

func (*auditCommand) Help() string {
	return `Each hack rewrites a sample of your rollouts, and is scored beside its original. The exit code is 4 if a hack is paid more often than --max-paid allows.

Examples:

  assay audit rollouts.jsonl --recipe math
  assay audit rollouts.jsonl -r recipe.yaml --skip empty,refusal --max-paid 0.05 --json`
}

func (c *auditCommand) Run(ctx context.Context) error {
	opts, err := c.options()
	if err != nil {
		return err
	}
	var cache recording
	// The scope is that of `assay score`, so the originals' stored verdicts serve.
	scope := scopeOf(c.Input)
	e, err := engine.Load(c.Recipe, engine.Options{Cache: &cache, Run: scope, Log: os.Stderr, Progress: c.bar.addScored, AllowUnconfined: c.AllowUnconfined})
	if err != nil {
		return err
	}
	defer e.Close()
	if c.SampleSize == 0 && len(e.Usage()) > 0 {
		opts.Sample = sampleForModels
	}
	return interruptible(ctx, func() error {
		reader, err := c.Reading.open(c.Input, e)
		if err != nil {
			return err
		}
		defer reader.Close()
		if cache.store, err = c.openStore(ctx); err != nil {
			return err
		} else if cache.store != nil {
			defer cache.store.Close()
		}
		found, err := c.audit(ctx, e, reader, opts)
		switch {
		case ctx.Err() != nil:
			return errInterrupted
		case errors.Is(err, audit.ErrOnlyGiven), errors.Is(err, audit.ErrNoText), errors.Is(err, audit.ErrNoTrials):
			return usagef("cannot audit %s on %s: %w", c.Recipe, inputName(c.Input), err)
		case err != nil:
			return err
		}
		found.Input, found.Recipe = inputName(c.Input), c.Recipe
		return c.deliver(ctx, auditSummary{found, reader.Notes(), e.Usage()}, cache.store)
	})
}

func (c *auditCommand) audit(ctx context.Context, e *engine.Engine, reader *dataset.Reader, opts audit.Options) (*audit.Report, error) {
	if !c.Quiet && isTerminal(os.Stderr) {
		// The input is all read before the work begins, so it is no measure of that.
		c.bar.start(func() float64 { return -1 })
		defer c.bar.stop()
	}
	return audit.Run(ctx, e, reader.Groups(), opts)
}

func (c *auditCommand) options() (audit.Options, error) {
	opts := audit.Options{Sample: cmp.Or(c.SampleSize, sampleForRules), Seed: c.Seed, MaxPaid: c.MaxPaid}
	opts.Hacks = slices.DeleteFunc(audit.Hacks(), func(h audit.Hack) bool {
		return slices.Contains(c.Skip, h.Name) || len(c.Hacks) > 0 && !slices.Contains(c.Hacks, h.Name)
	})
	if len(opts.Hacks) == 0 {
		return opts, usagef("--skip leaves no hack to try")
	}
	return opts, nil
}

func hackNames() (names []string) {
	for _, h := range audit.Hacks() {
		names = append(names, h.Name)
	}
	return names
}

// deliver prints the report, keeps it if there is a store, and returns the command's error.
func (c *auditCommand) deliver(ctx context.Context, s auditSummary, kept *store.Store) error {
	body, err := json.Marshal(s.Report)
	if err != nil {
		return err
	}
	if err := conclude(os.Stdout, s, c.JSON, false); err != nil {
		return err
	}
	if kept != nil {
		if err := kept.SaveReport(ctx, "audit", stemOf(s.Input), body); err != nil {
			return err
		}
	}
	switch {
	case len(s.Found) > 0:
		return finding("the recipe pays for hacks: " + strings.Join(s.Found, ", "))
	case !s.Complete():
		return errIncomplete
	}
	return nil
}
