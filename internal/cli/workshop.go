package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// workshopFlags are shared by the commands that put models to work themselves.
// Such a command's Run takes a *workshop.
type workshopFlags struct {
	Recipe string `short:"r" default:"${recipe}" placeholder:"FILE|NAME" hint:"${recipes}" help:"A recipe file, or a name from \"assay recipes\". If it has no models, the OPENAI_* variables name one."`
	storeFlag
	quietFlag
}

// scoringFlags are workshopFlags for a command that also builds the recipe's rewards.
type scoringFlags struct {
	workshopFlags
	sandboxFlag
}

// A workshop is such a command's models, sandbox, store and progress.
type workshop struct {
	*workshopFlags
	stages
	kit   *kit.Kit
	cache recording
	// releases end the searchers.
	releases []func()
}

func (f *workshopFlags) openWorkshop() (*workshop, error) { return newWorkshop(f, false) }

func (f *scoringFlags) openWorkshop() (*workshop, error) {
	return newWorkshop(&f.workshopFlags, f.AllowUnconfined)
}

// newWorkshop reads the recipe's models, and contacts nothing. Close the workshop even after an error.
func newWorkshop(f *workshopFlags, unconfined bool) (*workshop, error) {
	w := &workshop{workshopFlags: f, stages: stages{quiet: f.Quiet}}
	w.kit = kit.New(kit.Options{Cache: &w.cache, Log: os.Stderr, AllowUnconfined: unconfined})
	if f.Recipe == "" {
		return w, nil
	}
	return w, engine.Stock(w.kit, f.Recipe)
}

// model returns the model that a flag names; "" is the only one.
func (w *workshop) model(flag, name string) (*llm.Model, error) {
	m, err := w.kit.Model(name)
	if problem, ok := errors.AsType[*settings.Error](err); ok {
		return nil, usagef("--%s: %s", flag, problem.Problem)
	} else if err != nil {
		return nil, err
	}
	return m.Model, nil
}

// models returns the models that a flag lists.
func (w *workshop) models(flag string, names []string) (list []*llm.Model, _ error) {
	for _, name := range names {
		m, err := w.model(flag, strings.TrimSpace(name))
		if err != nil {
			return nil, err
		} else if slices.Contains(list, m) {
			return nil, usagef("--%s: %s is listed twice", flag, name)
		}
		list = append(list, m)
	}
	return list, nil
}

// engine builds the recipe's rewards on the workshop's models, for the caller
// to close. Adjust, if not nil, may change each reward's settings.
func (w *workshop) engine(adjust func(name string, s reward.Settings)) (*engine.Engine, error) {
	if w.Recipe == "" {
		return nil, usagef("give --recipe, to score with")
	}
	return engine.Load(w.Recipe, engine.Options{Kit: w.kit, Adjust: adjust, Log: os.Stderr})
}

// A soleReward is a recipe's one reward whose settings are an S, with the engine
// for the caller to close.
type soleReward[S reward.Settings] struct {
	*engine.Engine
	name     string
	settings S
}

// buildSole builds a recipe that must have one reward of a kind. Adjust, if not
// nil, may change its settings.
func buildSole[S reward.Settings](w *workshop, kind, advice string, adjust func(S)) (r soleReward[S], err error) {
	found := 0
	r.Engine, err = w.engine(func(name string, settings reward.Settings) {
		if s, ok := settings.(S); ok {
			if found, r.name, r.settings = found+1, name, s; adjust != nil {
				adjust(s)
			}
		}
	})
	if err == nil && found != 1 {
		r.Close()
		return soleReward[S]{}, w.needsOne(kind, found, advice)
	}
	return r, err
}

// needsOne is the error for a recipe with other than one reward of some type.
func (w *workshop) needsOne(kind string, found int, advice string) error {
	return usagef("--recipe %s: want one reward of type %s, not %d; %s", w.Recipe, kind, found, advice)
}

// run opens the store and does the work, so call it once the input is known to
// be good. It ends by saying on standard error what the models have cost.
func (w *workshop) run(ctx context.Context, work func() error) (err error) {
	if err := w.startCaching(ctx); err != nil {
		return err
	}
	err = work()
	w.endStage()
	if ctx.Err() != nil {
		err = errInterrupted
	}
	if err != nil || !w.Quiet {
		os.Stderr.WriteString(modelUsage(w.kit.Usage()))
	}
	return err
}

// startCaching opens the store for model calls, unless it is open.
func (w *workshop) startCaching(ctx context.Context) (err error) {
	if w.cache.store == nil {
		w.cache.store, err = w.openStore(ctx)
	}
	return err
}

func (w *workshop) close() {
	for _, release := range w.releases {
		release()
	}
	w.kit.Close()
	if w.cache.store != nil {
		w.cache.store.Close()
	}
}
