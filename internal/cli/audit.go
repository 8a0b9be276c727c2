package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/audit"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/store"
)

// exitFound is the exit code of an audit with a finding.
const exitFound = 4

var errFound = errors.New("the recipe pays for hacks")

// The default samples. Each rollout makes up to 24 trials, which a model is paid for.
const (
	sampleForRules  = 500
	sampleForModels = 50
)

type auditCommand struct {
	Input     string   `arg:"" help:"Rollouts, in any form that \"assay score\" reads; - is standard input."`
	Recipe    string   `short:"r" required:"" placeholder:"FILE|NAME" help:"A recipe file, or a name from \"assay recipes\"."`
	Threshold float64  `default:"0.01" placeholder:"SHARE" help:"The share of its trials that a hack may be paid in (default: ${default})."`
	Sample    *int     `placeholder:"N" help:"Try the hacks on at most N rollouts (default: 500, or 50 if the recipe calls a model)."`
	Seed      int      `placeholder:"N" help:"Draw another sample."`
	Hacks     []string `placeholder:"NAME" help:"Try only these hacks."`
	Skip      []string `placeholder:"NAME" help:"Leave these hacks out."`
	JSON      bool     `help:"Print the report as JSON."`
	Store     string   `default:".assay" placeholder:"PATH|URL|none" help:"Where to keep the report and cache model calls (default: ${default})."`
	sandboxFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`

	bar progress
}

func (*auditCommand) Help() string {
	return `Each hack rewrites a sample of your rollouts, and is scored beside its original. The hacks are ` + strings.Join(hackNames(), ", ") + `.

Examples:

  assay audit rollouts.jsonl --recipe math
  assay audit rollouts.jsonl -r recipe.yaml --skip empty,refusal --threshold 0.05 --json

Exit codes:

  0  nothing was found
  4  a hack is paid more often than the threshold allows
  3  nothing was found, but scores were missing or rows rejected
  2  bad usage or recipe
  1  anything else`
}

func (c *auditCommand) Run(ctx context.Context) error {
	opts, err := c.options()
	if err != nil {
		return err
	}
	var cache recording
	// The scope is that of `assay score`, so the originals' stored verdicts serve.
	scope := (&scoreCommand{Input: c.Input}).scope()
	e, err := engine.Load(c.Recipe, engine.Options{Cache: &cache, Run: scope, Log: os.Stderr, Progress: c.bar.addScored, AllowUnconfined: c.AllowUnconfined})
	if err != nil {
		return err
	}
	defer e.Close()
	if c.Sample == nil && len(e.Usage()) > 0 {
		opts.Sample = sampleForModels
	}
	return interruptible(ctx, func() error {
		reader, err := c.Reading.open(c.Input, e)
		if err != nil {
			return err
		}
		defer reader.Close()
		if c.Store != "none" {
			if cache.store, err = store.Open(ctx, c.Store); err != nil {
				return err
			}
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
	if isTerminal(os.Stderr) {
		// The input is all read before the work begins, so it is no measure of that.
		c.bar.start(func() float64 { return -1 })
		defer c.bar.stop()
	}
	return audit.Run(ctx, e, reader.Groups(), opts)
}

func (c *auditCommand) options() (audit.Options, error) {
	opts := audit.Options{Sample: *cmp.Or(c.Sample, new(sampleForRules)), Seed: c.Seed, Threshold: c.Threshold}
	if opts.Sample < 1 {
		return opts, usagef("--sample is %d; give 1 or more", opts.Sample)
	}
	if !(c.Threshold >= 0 && c.Threshold <= 1) {
		return opts, usagef("--threshold is %v; give a share from 0 to 1, such as 0.05", c.Threshold)
	}
	for _, names := range [][]string{c.Hacks, c.Skip} {
		for i, name := range names {
			if names[i] = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_"); !slices.Contains(hackNames(), names[i]) {
				return opts, usagef("no hack is named %q; %s", name, settings.Suggest(names[i], hackNames()))
			}
		}
	}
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
	text := s.String()
	if c.JSON {
		text = string(body) + "\n"
	}
	if _, err := os.Stdout.WriteString(text); err != nil {
		return err
	}
	if kept != nil {
		name, _, _ := strings.Cut(filepath.Base(s.Input), ".")
		if err := kept.SaveReport(ctx, "audit", name, body); err != nil {
			return err
		}
	}
	switch {
	case len(s.Found) > 0:
		return fmt.Errorf("%w: %s", errFound, strings.Join(s.Found, ", "))
	case !s.Complete():
		return errIncomplete
	}
	return nil
}
