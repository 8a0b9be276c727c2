package pairwise

import (
	"fmt"
	"sync"

	"github.com/assay/assay/internal/prose"
)

// A record counts a run's verdicts. Being counts, they do not depend on the
// order in which groups finish.
type record struct {
	mu                  sync.Mutex
	first, second, tied int
	duels, undecided    int
}

func (r *record) add(comparisons []comparison, table standings) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range comparisons {
		switch {
		case !c.settled:
		case c.margin > 0:
			r.first++
		case c.margin < 0:
			r.second++
		default:
			r.tied++
		}
	}
	r.duels += table.duels
	r.undecided += table.undecided
}

// Report gives the position bias and the tie rate, or "" if nothing was compared.
func (r *record) Report() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := r.first + r.second + r.tied
	if all == 0 {
		return ""
	}
	report := fmt.Sprintf("Position bias: of %s, the response shown first won %s and the second %s; %s were ties.",
		prose.Count(all, "comparison"), percent(r.first, all), percent(r.second, all), percent(r.tied, all))
	if r.duels > 0 {
		report += fmt.Sprintf(" In %s of pairs neither response won both orders.", percent(r.undecided, r.duels))
	}
	return report
}

func percent(part, whole int) string { return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole)) }
