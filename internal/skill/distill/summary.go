package distill

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
)

// Summary describes the result in a few lines for a terminal.
func (r *Result) Summary() string {
	var b strings.Builder
	line := func(label, text string) {
		b.WriteString(strings.TrimRight(prose.Wrap(fmt.Sprintf("%-10s", label), prose.Printable(text)), "\n") + "\n")
	}
	statuses, marks := map[string]int{}, map[string]int{}
	for _, a := range r.Analyses {
		statuses[string(a.Status)]++
		if a.Shortened {
			marks["shortened to fit"]++
		}
		if a.ModelLabelled {
			marks["with a model-labelled outcome"]++
		}
	}
	line("Traces", prose.Number(len(r.Analyses))+tally(": ", statuses)+tally("; ", marks))

	c := r.Best()
	var sizes []string
	for _, level := range c.Levels {
		sizes = append(sizes, prose.Number(len(level)))
	}
	line("Patches", strings.Join(sizes, " → "))
	reasons := map[string]int{}
	for _, w := range c.Withheld {
		reasons[string(w.Reason)]++
	}
	edits := fmt.Sprintf("%d made", len(c.Edits))
	if len(c.Repairs) > 0 {
		edits += ", then " + prose.Count(len(c.Repairs), "repair")
	}
	line("Edits", edits+tally("; withheld: ", reasons))
	if t := c.Trial; t != nil && t.Compared > 0 {
		text := fmt.Sprintf("%.3f → %.3f on %d: %d gained, %d lost", t.Before, t.After, t.Compared, t.Gained, t.Lost)
		if t.Missing > 0 {
			text += fmt.Sprintf("; %d more had no score", t.Missing)
		}
		if len(r.Candidates) > 1 {
			text += fmt.Sprintf(" (the best of %d candidates)", len(r.Candidates))
		}
		line("Held out", text)
	}
	if failures := r.Failures(); len(failures) > 0 {
		line("Missing", fmt.Sprintf("%d; the first: %s", len(failures), prose.Shorten(failures[0], 300)))
	}
	line("Result", r.conclusion())
	if r.Closing != "" {
		b.WriteString("\n" + r.Closing)
	}
	return b.String()
}

func (r *Result) conclusion() string {
	doubt := ""
	if t := r.Best().Trial; t != nil && !t.Clear {
		doubt = ", though by no more than chance could explain"
	}
	switch r.Verdict {
	case Better:
		return "better than the start" + doubt
	case Worse:
		return "WORSE than the start" + doubt + "; keep the original"
	case Same:
		return "no better than the start, and no worse"
	case Untested:
		if r.Best().Trial == nil {
			return "untested: nothing was held out to compare it with the start"
		}
		return "untested: half or more of the held-out work has no score"
	}
	switch {
	case slices.ContainsFunc(r.Candidates, func(c *Candidate) bool { return c.verdict() == Worse }):
		return "unchanged: every candidate that made an edit did worse than the start"
	case !slices.ContainsFunc(r.Analyses, func(a *Analysis) bool { return a.Status != Skipped }):
		return "unchanged: no trace has an outcome that --signal learns from"
	case !slices.ContainsFunc(r.Analyses, (*Analysis).counts):
		return "unchanged: no trace gave a lesson that could be used"
	}
	return "unchanged: no edit could be made"
}

// tally lists counts after a prefix, or is "" if there are none.
func tally(prefix string, counts map[string]int) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		b.WriteString(prefix + prose.Number(counts[name]) + " " + name)
		prefix = ", "
	}
	return b.String()
}
