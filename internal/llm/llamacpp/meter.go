package llamacpp

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/assay/assay/internal/prose"
)

// A meter shows a download's progress: a bar on a terminal, else a line a quarter.
type meter struct {
	log      io.Writer
	bar      *progressbar.ProgressBar // nil unless log is a terminal
	total    int64
	quarters int64
}

func newMeter(log io.Writer, done, total int64) *meter {
	m := &meter{log: log, total: total, quarters: 4 * done / total}
	if f, ok := log.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		m.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(log),
			progressbar.OptionSetWidth(30),
			progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish(),
		)
	}
	return m
}

func (m *meter) show(done int64) {
	if m.bar != nil {
		_ = m.bar.Set64(done)
	} else if quarters := 4 * done / m.total; quarters > m.quarters {
		m.quarters = quarters
		fmt.Fprintf(m.log, "  %d%% of %s\n", 25*quarters, megabytes(m.total))
	}
}

func (m *meter) clear() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}

func megabytes(bytes int64) string { return prose.Number(int((bytes+5e5)/1e6)) + " MB" }
