package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync/atomic"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
)

// labelledFlags are shared by the commands that run a recipe on labelled data.
type labelledFlags struct {
	Form        string   `placeholder:"FORM" help:"Read the data as expected, pairs, judgebench, rewardbench2, rm-bench, ragtruth, ppe-preference or ppe-correctness, whatever it looks like."`
	Labels      string   `placeholder:"COLUMN" help:"The column that labels each response (default: expected)."`
	Show        []string `placeholder:"COLUMN" help:"Show the recipe a column that it does not name."`
	PerResponse []string `placeholder:"COLUMN" help:"A list with an item for each response, to shuffle with them."`
	NoReference bool     `help:"Withhold references even from a recipe that reads them."`
	Seed        int64    `placeholder:"N" help:"Shuffle the responses another way."`
	Store       string   `default:".assay" placeholder:"PATH|URL|none" help:"Where to cache model calls, and keep eval's report (default: ${default})."`
	Quiet       bool     `short:"q" help:"Show no progress."`
	sandboxFlags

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
			// Only the replies are kept: measuring must not move a run's adaptive weights.
			Cache: struct{ engine.Cache }{&s.cache},
			Run:   (&scoreCommand{Input: s.files[0]}).scope(), Log: os.Stderr, Progress: s.bar.addScored, AllowUnconfined: s.AllowUnconfined,
		})
		if err != nil {
			return err
		}
		s.engines = append(s.engines, e)
		s.judges = append(s.judges, eval.NewJudge(e, eval.Options{
			Seed: s.Seed, Show: s.Show, PerResponse: s.PerResponse, HideReference: s.NoReference, Progress: s.starting,
		}))
	}
	if opts.Reading, err = s.Reading.optionsFor(s.engines...); err != nil {
		return err
	}
	opts.Form, opts.Labels, opts.Stdin = eval.Form(s.Form), s.Labels, os.Stdin
	if s.set, err = eval.Load(s.files, opts); errors.Is(err, fs.ErrNotExist) {
		return usagef("%w; give a file of responses, or - for standard input", err)
	}
	if err == nil && s.Store != "none" {
		s.cache.store, err = store.Open(ctx, s.Store)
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

// writeJSONLine leaves <, > and & as they are.
func writeJSONLine(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
