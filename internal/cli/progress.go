package cli

import (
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
	rollouts atomic.Int64
	done     chan struct{}
	drawing  sync.WaitGroup
}

// startProgress starts drawing. Share returns the part done, or -1.
func startProgress(share func() float64) *progress {
	p := &progress{done: make(chan struct{})}
	p.drawing.Go(func() { p.draw(share) })
	return p
}

func (p *progress) draw(share func() float64) {
	const steps = 1000
	var bar *progressbar.ProgressBar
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
		bar.Describe(prose.Count(int(p.rollouts.Load()), "rollout"))
		// A full bar would finish itself and stay on the screen.
		_ = bar.Set(min(int(max(done, 0)*steps), steps-1))
	}
}

// counting counts the rollouts that pass through it.
func (p *progress) counting(groups iter.Seq2[*assay.Group, error]) iter.Seq2[*assay.Group, error] {
	return func(yield func(*assay.Group, error) bool) {
		for g, err := range groups {
			if g != nil {
				p.rollouts.Add(int64(len(g.Rollouts)))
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
