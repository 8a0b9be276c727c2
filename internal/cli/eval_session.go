package cli

import (
	"context"
	"math"
	"os"
	"sync/atomic"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/eval"
)

// labelledFlags are shared by the commands that run a recipe on labelled data.
type labelledFlags struct {
	labelFlags
	Show        []string `placeholder:"COLUMN" help:"Show the recipe a column that it does not name."`
	PerResponse []string `placeholder:"COLUMN" help:"A list with an item for each response, to shuffle with them."`
	NoReference bool     `help:"Withhold references even from a recipe that reads them."`
	seedFlag
	storeFlag
	quietFlag
	sandboxFlag

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

// A labelledSession holds the data, recipes and store of one such command.
type labelledSession struct {
	*labelledFlags
	files   []string
	cache   recording
	engines []*engine.Engine
	judges  []*eval.Judge
	set     *eval.Set

	bar   progress
	share atomic.Uint64 // of the work, as a float's bits
}

// open loads the recipes, then the data, and only then the store, so that a
// mistyped command leaves nothing behind. The session is to be closed even after an error.
func (s *labelledSession) open(ctx context.Context, recipes []string, opts eval.LoadOptions) (err error) {
	for _, recipe := range recipes {
		e, err := engine.Load(recipe, engine.Options{
			Cache: &s.cache, Run: scopeOf(s.files[0]), Log: os.Stderr, Progress: s.bar.addScored, AllowUnconfined: s.AllowUnconfined,
		})
		if err != nil {
			return err
		}
		s.engines = append(s.engines, e)
		s.judges = append(s.judges, eval.NewJudge(e, eval.Options{
			Seed: int64(s.Seed), Show: s.Show, PerResponse: s.PerResponse, HideReference: s.NoReference, Progress: s.starting,
		}))
	}
	if opts.Reading, err = s.Reading.optionsFor(s.engines...); err != nil {
		return err
	}
	if s.set, err = s.loadLabelled(s.files, opts); err == nil {
		s.cache.store, err = s.openStore(ctx)
	}
	return err
}

func (s *labelledSession) close() {
	for _, e := range s.engines {
		e.Close()
	}
	if s.cache.store != nil {
		s.cache.store.Close()
	}
}

func (s *labelledSession) starting(rollouts int, share float64) {
	s.bar.read.Add(int64(rollouts))
	s.share.Store(math.Float64bits(share))
}

// watch does the scoring under a progress bar. If that fails, it says what was spent.
func (s *labelledSession) watch(ctx context.Context, score func() error) error {
	shown := !s.Quiet && isTerminal(os.Stderr)
	if shown {
		s.bar.start(func() float64 { return math.Float64frombits(s.share.Load()) })
	}
	err := score()
	if shown {
		s.bar.stop()
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	if err != nil {
		for _, e := range s.engines {
			os.Stderr.WriteString(modelUsage(e.Usage()))
		}
	}
	return err
}
