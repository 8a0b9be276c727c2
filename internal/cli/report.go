package cli

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/prose"
)

// A report is the summary of a run, for people.
type report struct {
	*engine.Summary
	input, output string
	discarded     bool // the results went nowhere
	notes         []string
	elapsed       time.Duration
}

func (r *report) write(w io.Writer) {
	last := wrote(r.output)
	if r.discarded {
		last = "Add -o FILE, or a pipe, for each rollout's scores and evidence.\n"
	}
	writeParagraphs(w, r.headline(), r.table(), r.rewardRemarks(), r.categories(), r.weights(), r.advantages(),
		modelUsage(r.Models), r.failures(), remarksOf(r.notes, r.Warnings), last)
}

func wrote(output string) string {
	if output == "" || output == standardStream {
		return ""
	}
	return "Wrote " + output + "\n"
}

// writeParagraphs puts a blank line between those that are not empty.
func writeParagraphs(w io.Writer, paragraphs ...string) {
	separator := ""
	for _, p := range paragraphs {
		if p != "" {
			fmt.Fprint(w, separator, p)
			separator = "\n"
		}
	}
}

func (r *report) headline() string {
	elapsed := max(r.elapsed, time.Microsecond)
	precision := 100 * time.Microsecond
	if elapsed > time.Second {
		precision = 10 * time.Millisecond
	}
	return fmt.Sprintf("Scored %s in %s in %v (%s a second)\n", prose.Count(r.Rollouts, "rollout"), prose.Count(r.Groups, "group"),
		elapsed.Round(precision), prose.Number(int(float64(r.Rollouts)/elapsed.Seconds())))
}

func (r *report) table() string {
	if r.Groups == 0 {
		return ""
	}
	rows := [][]string{{"reward", "weight", "scored", "mean", "std", "min", "max", "missing"}}
	for _, reward := range r.Rewards {
		row := []string{prose.Printable(reward.Name), strconv.FormatFloat(reward.Weight, 'g', -1, 64), prose.Number(reward.Scored)}
		if reward.Gate {
			row[1] = "gate"
		}
		for _, x := range []float64{reward.Mean, reward.Std, reward.Min, reward.Max} {
			row = append(row, statistic(x, reward.Scored))
		}
		rows = append(rows, append(row, prose.Number(total(reward.Missing))))
	}
	return aligned(rows)
}

func total(failures []engine.Failure) (n int) {
	for _, f := range failures {
		n += f.Count
	}
	return n
}

func (r *report) rewardRemarks() string {
	var b strings.Builder
	for _, reward := range r.Rewards {
		remark := reward.Remark
		if reward.Overruled > 0 {
			remark += " Its fallback gave " + prose.Count(reward.Overruled, "score") + "."
		}
		if remark != "" {
			b.WriteString(prose.Wrap("  "+prose.Printable(reward.Name)+": ", remark))
		}
	}
	return b.String()
}

func (r *report) categories() string {
	var b strings.Builder
	for _, c := range r.Categories {
		fmt.Fprintf(&b, "Failures in %s: %s of %s\n", prose.Printable(c.Name), prose.Number(c.Failed), prose.Count(c.Scored, "score"))
		for _, f := range c.Commonest {
			b.WriteString(prose.Wrap(fmt.Sprintf("  %5s  ", prose.Number(f.Count)), f.Cause+" (first at "+f.First+")"))
		}
	}
	return b.String()
}

func (r *report) weights() string {
	if r.Weighting == nil {
		return ""
	}
	title, columns := "Weights on the frozen reference:\n", 4
	if step := r.Weighting.Step; step != nil {
		title, columns = fmt.Sprintf("Adaptive weights, as step %d set them:\n", *step), 7
	}
	rows := [][]string{[]string{"reward", "ref. mean", "ref. std", "weight", "weakness", "risk", "redundancy"}[:columns]}
	for _, reward := range r.Rewards {
		w, weighted := r.Weighting.Rewards[reward.Name]
		if !weighted {
			continue
		}
		row := []string{prose.Printable(reward.Name)}
		for _, x := range []*float64{&w.Mean, &w.Std, &w.Weight, w.Weakness, w.Risk, w.Redundancy} {
			if x == nil {
				row = append(row, "-")
			} else {
				row = append(row, statistic(*x, 1))
			}
		}
		rows = append(rows, row[:columns])
	}
	return title + aligned(rows)
}

func modelUsage(models []engine.ModelSummary) string {
	rows := [][]string{{"model", "calls", "reused", "failed", "faults", "tokens in", "cached", "out", "cost"}}
	for _, m := range models {
		if m.Calls+m.Reused+m.Failed == 0 {
			continue
		}
		row := []string{prose.Printable(m.Name)}
		for _, n := range []int{m.Calls, m.Reused, m.Failed, m.Faults, m.InputTokens, m.CachedTokens, m.OutputTokens} {
			row = append(row, prose.Number(n))
		}
		rows = append(rows, append(row, cost(m.Cost)))
	}
	if len(rows) == 1 {
		return ""
	}
	return aligned(rows)
}

func cost(x float64) string {
	if x == 0 {
		return "-"
	}
	return strconv.FormatFloat(x, 'f', 4, 64)
}

// writeForecast reports a dry run, whose scores mean nothing.
func (r *report) writeForecast(w io.Writer) {
	fmt.Fprintf(w, "Dry run of %s in %s. No model was called.\n\n", prose.Count(r.Rollouts, "rollout"), prose.Count(r.Groups, "group"))
	rows := [][]string{{"model", "calls", "stored or repeated", "tokens in", "least cost"}}
	for _, m := range r.Models {
		rows = append(rows, []string{prose.Printable(m.Name), prose.Number(m.Calls), prose.Number(m.Reused), prose.Number(m.InputTokens), cost(m.Cost)})
	}
	if len(r.Models) == 0 {
		fmt.Fprintln(w, "The recipe makes 0 calls.")
	} else {
		fmt.Fprint(w, aligned(rows), "\n", prose.Wrap("", "A token is taken as four bytes. Real replies are longer than those assumed, and retries add calls. "+
			"Calls that follow from a judge's verdict are counted on made-up verdicts."))
	}
	if rejected := total(r.Rejected); rejected > 0 {
		fmt.Fprintf(w, "%s would be rejected, the first at %s\n", prose.Count(rejected, "row"), prose.Printable(r.Rejected[0].First))
	}
}

func statistic(x float64, count int) string {
	switch size := math.Abs(x); {
	case count == 0:
		return "-"
	case size < 1e-12:
		return "0.000" // not "-0.000", for a mean that is 0 but for rounding
	case size >= 1e6 || size < 1e-3:
		return strconv.FormatFloat(x, 'e', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', 3, 64)
}

// aligned lays out a table with its first column to the left and the rest to the right.
func aligned(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&b, "  %-*s", widths[0], row[0])
		for i, cell := range row[1:] {
			fmt.Fprintf(&b, "  %*s", widths[i+1], cell)
		}
		b.WriteString("\n")
	}
	return b.String()
}

func (r *report) advantages() string {
	if r.Groups == 0 {
		return ""
	}
	var b strings.Builder
	rate := func(label string, part, whole int, noun, remark string) {
		fmt.Fprintf(&b, "  %-12s %5.1f%%  %s of %s%s\n", label, 100*float64(part)/float64(max(whole, 1)), prose.Number(part), prose.Count(whole, noun), remark)
	}
	fmt.Fprintf(&b, "Advantages: %s\n", r.Estimator)
	rate("in conflict", r.Conflicted, r.Rollouts, "rollout", "")
	rate("kept", r.Kept, r.Rollouts, "rollout", "")
	for _, reward := range r.Rewards {
		if reward.Gate {
			rate("failed gate", reward.Failed, r.Rollouts, "rollout", " ("+prose.Printable(reward.Name)+")")
		}
	}
	rate("no signal", r.SilentGroups, r.Groups, "group", "")
	return b.String()
}

func (r *report) failures() string {
	var b strings.Builder
	list := func(title string, failures []engine.Failure) {
		if len(failures) > 0 {
			b.WriteString(prose.Printable(title) + ":\n")
		}
		for _, f := range failures {
			b.WriteString(prose.Wrap(fmt.Sprintf("  %5s  ", prose.Number(f.Count)), f.Cause+", first at "+f.First))
		}
	}
	for _, reward := range r.Rewards {
		list("Missing scores for "+reward.Name, reward.Missing)
	}
	list("Rejected rows in "+r.input, r.Rejected)
	return b.String()
}

func remarksOf(notes, warnings []string) string {
	var b strings.Builder
	for _, note := range notes {
		b.WriteString(prose.Wrap("note: ", note))
	}
	for _, warning := range warnings {
		b.WriteString(prose.Wrap("warning: ", warning))
	}
	return b.String()
}
