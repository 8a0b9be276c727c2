package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/store"
)

// workshopFlags are shared by the commands that put models to work themselves.
type workshopFlags struct {
	Recipe string `short:"r" placeholder:"FILE|NAME" help:"The recipe whose models to use. Without any, the OPENAI_* variables name one."`
	Model  string `placeholder:"NAME" help:"Which of the recipe's models does the work, if it has several."`
	Store  string `default:".assay" placeholder:"PATH|URL|none" help:"Where to cache model calls, so that running again resumes (default: ${default})."`
	Quiet  bool   `short:"q" help:"Show no progress."`
	sandboxFlags
}

// A workshop is such a command's models, sandbox, store and progress.
type workshop struct {
	*workshopFlags
	kit   *kit.Kit
	cache recording

	mu    sync.Mutex
	stock *engine.Engine // has no rewards, and tells what the kit's models have cost
	bar   *progress
}

// open reads the recipe's models, and contacts nothing. Close the workshop even after an error.
func (f *workshopFlags) open() (*workshop, error) {
	w := &workshop{workshopFlags: f}
	w.kit = kit.New(kit.Options{Cache: &w.cache, Log: os.Stderr, AllowUnconfined: f.AllowUnconfined})
	opts := engine.Options{Cache: kit.Loan{Kit: w.kit, OnlyStock: true}}
	var err error
	if f.Recipe == "" {
		w.stock, err = engine.New("", []byte("{}"), opts)
	} else {
		w.stock, err = engine.Load(f.Recipe, opts)
	}
	return w, err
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

// engine builds the recipe's rewards on the workshop's models, for the caller
// to close. Adjust, if not nil, may change each reward's settings.
func (w *workshop) engine(adjust func(name string, s reward.Settings) error) (*engine.Engine, error) {
	if w.Recipe == "" {
		return nil, usagef("give --recipe, to score with")
	}
	return engine.Load(w.Recipe, engine.Options{Cache: kit.Loan{Kit: w.kit, Adjust: adjust}, Log: os.Stderr})
}

// run opens the store and does the work, so call it once the input is known to
// be good. It ends by saying on standard error what the models have cost.
func (w *workshop) run(ctx context.Context, work func() error) (err error) {
	if err := w.openStore(ctx); err != nil {
		return err
	}
	err = work()
	w.endStage()
	if ctx.Err() != nil {
		err = errInterrupted
	}
	if err != nil || !w.Quiet {
		os.Stderr.WriteString(modelUsage(w.stock.Usage()))
	}
	return err
}

// openStore starts the caching of model calls, unless it has started.
func (w *workshop) openStore(ctx context.Context) (err error) {
	if w.Store != "none" && w.cache.store == nil {
		w.cache.store, err = store.Open(ctx, w.Store)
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
	w.kit.Close()
	if w.cache.store != nil {
		w.cache.store.Close()
	}
}
