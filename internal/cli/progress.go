package cli

import (
	"fmt"
	"iter"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
)

// A progress draws a bar on standard error, or a spinner when the size of the
// work is unknown. A run that ends within one tick shows nothing.
type progress struct {
	read, scored atomic.Int64  // rollouts
	describe     func() string // if not nil, in place of the count of rollouts
	done         chan struct{}
	drawing      sync.WaitGroup
}

// start starts drawing. Share returns the part of the input that is read, or -1.
func (p *progress) start(share func() float64) {
	p.done = make(chan struct{})
	p.drawing.Go(func() { p.draw(share) })
}

func (p *progress) addScored(rollouts int) { p.scored.Add(int64(rollouts)) }

func (p *progress) draw(share func() float64) {
	const steps = 1000
	var bar *progressbar.ProgressBar
	reached := 0
	for ticks := time.Tick(150 * time.Millisecond); ; {
		select {
		case <-p.done:
			if bar != nil {
				_ = bar.Clear()
			}
			return
		case <-ticks:
		}
		done := share()
		if bar == nil {
			total := steps
			if done < 0 {
				total = -1
			}
			bar = progressbar.NewOptions(total,
				progressbar.OptionSetWriter(os.Stderr),
				progressbar.OptionSetWidth(30),
				progressbar.OptionSetSpinnerChangeInterval(0),
			)
		}
		// With judges, reading runs far ahead of scoring.
		scored := p.scored.Load()
		if read := p.read.Load(); read > 0 {
			done *= float64(scored) / float64(read)
		}
		if p.describe != nil {
			bar.Describe(p.describe())
		} else {
			bar.Describe(prose.Count(int(scored), "rollout"))
		}
		// A full bar would finish itself and stay on the screen.
		reached = min(max(reached, int(done*steps)), steps-1)
		_ = bar.Set(reached)
	}
}

// counting counts the rollouts that pass through it.
func (p *progress) counting(groups iter.Seq2[*assay.Group, error]) iter.Seq2[*assay.Group, error] {
	return func(yield func(*assay.Group, error) bool) {
		for g, err := range groups {
			if g != nil {
				p.read.Add(int64(len(g.Rollouts)))
			}
			if !yield(g, err) {
				return
			}
		}
	}
}

// stop erases the bar.
func (p *progress) stop() {
	close(p.done)
	p.drawing.Wait()
}

// stages show the progress of a command that does several things in turn.
type stages struct {
	quiet bool
	mu    sync.Mutex
	bar   *progress // nil between stages
}

// stage ends the stage before, and shows one of total steps, or of an unknown
// number if that is 0. Call the result, from any goroutine, after each step.
// A terminal gets a bar, and a log one line.
func (s *stages) stage(title string, total int) (step func()) {
	s.endStage()
	var done atomic.Int64
	switch {
	case s.quiet:
	case !isTerminal(os.Stderr) && total > 0:
		fmt.Fprintf(os.Stderr, "%s (%d)\n", title, total)
	case !isTerminal(os.Stderr):
		fmt.Fprintln(os.Stderr, title)
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.bar = &progress{describe: func() string { return fmt.Sprintf("%s: %d", title, done.Load()) }}
		s.bar.start(func() float64 {
			if total == 0 {
				return -1
			}
			return float64(done.Load()) / float64(total)
		})
	}
	return func() { done.Add(1) }
}

func (s *stages) endStage() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		s.bar.stop()
		s.bar = nil
	}
}
