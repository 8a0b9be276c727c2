package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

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
	kit   *kit.Kit
	cache recording
	// releases end the searchers.
	releases []func()

	mu  sync.Mutex
	bar *progress
}

func (f *workshopFlags) openWorkshop() (*workshop, error) { return newWorkshop(f, false) }

func (f *scoringFlags) openWorkshop() (*workshop, error) {
	return newWorkshop(&f.workshopFlags, f.AllowUnconfined)
}

// newWorkshop reads the recipe's models, and contacts nothing. Close the workshop even after an error.
func newWorkshop(f *workshopFlags, unconfined bool) (*workshop, error) {
	w := &workshop{workshopFlags: f}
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
func (w *workshop) engine(adjust func(name string, s reward.Settings) error) (*engine.Engine, error) {
	if w.Recipe == "" {
		return nil, usagef("give --recipe, to score with")
	}
	return engine.Load(w.Recipe, engine.Options{Kit: w.kit, Adjust: adjust, Log: os.Stderr})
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

// stage ends the stage before, and shows one of total steps, or of an unknown
// number if that is 0. Call the result, from any goroutine, after each step.
// A terminal gets a bar, and a log one line.
func (w *workshop) stage(title string, total int) (step func()) {
	w.endStage()
	var done atomic.Int64
	switch {
	case w.Quiet:
	case !isTerminal(os.Stderr) && total > 0:
		fmt.Fprintf(os.Stderr, "%s (%d)\n", title, total)
	case !isTerminal(os.Stderr):
		fmt.Fprintln(os.Stderr, title)
	default:
		w.mu.Lock()
		defer w.mu.Unlock()
		w.bar = &progress{describe: func() string { return fmt.Sprintf("%s: %d", title, done.Load()) }}
		w.bar.start(func() float64 {
			if total == 0 {
				return -1
			}
			return float64(done.Load()) / float64(total)
		})
	}
	return func() { done.Add(1) }
}

func (w *workshop) endStage() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bar != nil {
		w.bar.stop()
		w.bar = nil
	}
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
