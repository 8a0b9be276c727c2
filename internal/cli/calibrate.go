package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/weighting"
)

// enoughRollouts is how many values make a reference that draws no warning.
const enoughRollouts = 256

type calibrateCommand struct {
	Input string `arg:"" reads:"-" help:"Rollouts of the starting policy, in any form that \"assay score\" reads; - is standard input."`
	recipeFlag
	Output string `short:"o" required:"" placeholder:"FILE" help:"Write the reference here; - is standard output."`
	jsonFlag
	storeFlag
	quietFlag
	sandboxFlag

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

func (*calibrateCommand) Help() string {
	return `It scores the rollouts without the recipe's weighting, and writes each reward's mean and standard deviation. Use 256 rollouts or more, and name the file in the recipe.

Example:

  assay calibrate step0.jsonl --recipe recipe.yaml -o reference.json

  weighting: {reference: reference.json, adaptive: true}`
}

func (c *calibrateCommand) Run(ctx context.Context) error {
	scoring := &scoreCommand{
		Input: c.Input, recipeFlag: c.recipeFlag, rowsFlags: rowsFlags{c.Output, c.jsonFlag},
		storeFlag: c.storeFlag, quietFlag: c.quietFlag, Reading: c.Reading,
	}
	if err := scoring.checkFlags(); err != nil {
		return err
	}
	var record recording
	e, err := engine.Load(c.Recipe, engine.Options{
		Calibrating: true, Cache: &record, Run: scopeOf(c.Input), Log: os.Stderr, Progress: scoring.bar.addScored, AllowUnconfined: c.AllowUnconfined,
	})
	if err != nil {
		return err
	}
	defer e.Close()
	out, err := scoring.createRows(c.Quiet)
	if err != nil {
		return err
	}
	defer out.discard()

	r := scoreSummary{input: inputName(c.Input)}
	err = interruptible(ctx, func() error {
		err := scoring.score(ctx, e, &record, io.Discard, &r)
		if ctx.Err() != nil {
			err = errInterrupted
		} else if err == nil {
			err = freeze(e, r.Summary, out.output)
		}
		return record.end(e, &r, err)
	})
	if err != nil {
		return err
	}
	return out.conclude(&r, !r.Complete())
}

// freeze writes the reference that a run gives, and adds its doubts to the summary's warnings.
func freeze(e *engine.Engine, s *assay.Summary, out *output) error {
	reference, rewards := weighting.Reference{}, e.Rewards()
	for k, r := range s.Rewards {
		frozen := weighting.Frozen{Mean: r.Mean, Std: r.Std, Count: r.Scored, Scorer: rewards[k].Fingerprint}
		switch {
		case r.Gate:
			continue
		case r.Scored < 2 && len(r.Missing) > 0:
			return fmt.Errorf("the reward %s has %s, and a reference needs at least 2; the commonest cause is %s, first at %s",
				r.Name, prose.Count(r.Scored, "value"), r.Missing[0].Cause, r.Missing[0].First)
		case r.Scored < 2:
			return fmt.Errorf("the reward %s has %s, and a reference needs at least 2; give more rollouts that it applies to", r.Name, prose.Count(r.Scored, "value"))
		case r.Scored < enoughRollouts:
			s.Warnings = append(s.Warnings, fmt.Sprintf("The reference for %s rests on %d values. Use %d or more.", r.Name, r.Scored, enoughRollouts))
		}
		if reference[r.Name] = frozen; frozen.Constant() {
			s.Warnings = append(s.Warnings, fmt.Sprintf("The reward %s did not vary, so its standard deviation will be taken as 1.", r.Name))
		}
	}
	if len(reference) == 0 {
		return usagef("every reward is a gate, so there is nothing to calibrate")
	}
	text, err := reference.Encode()
	if err == nil {
		_, err = out.Write(text)
	}
	if err != nil {
		return err
	}
	return out.commit()
}
