package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
)

// A scoreSummary is the summary of a run. It is what `assay score --json` prints.
type scoreSummary struct {
	*assay.Summary
	Notes []string `json:"notes,omitempty"`

	input   string
	elapsed time.Duration
}

func (r *scoreSummary) String() string {
	return joinParagraphs(r.headline(), r.table(), r.rewardRemarks(), r.categories(), r.weights(), r.advantages(),
		modelUsage(r.Models), r.failures(), remarksOf(r.Notes, r.Warnings))
}

func (r *scoreSummary) headline() string {
	elapsed := max(r.elapsed, time.Microsecond)
	precision := 100 * time.Microsecond
	if elapsed > time.Second {
		precision = 10 * time.Millisecond
	}
	return fmt.Sprintf("Scored %s in %s in %v (%s a second)\n", prose.Count(r.Rollouts, "rollout"), prose.Count(r.Groups, "group"),
		elapsed.Round(precision), prose.Number(int(float64(r.Rollouts)/elapsed.Seconds())))
}

func (r *scoreSummary) table() string {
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

func total(failures []assay.Failure) (n int) {
	for _, f := range failures {
		n += f.Count
	}
	return n
}

func (r *scoreSummary) rewardRemarks() string {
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

func (r *scoreSummary) categories() string {
	var b strings.Builder
	for _, c := range r.Categories {
		fmt.Fprintf(&b, "Failures in %s: %s of %s\n", prose.Printable(c.Name), prose.Number(c.Failed), prose.Count(c.Scored, "score"))
		for _, f := range c.Commonest {
			b.WriteString(prose.Wrap(fmt.Sprintf("  %5s  ", prose.Number(f.Count)), f.Cause+" (first at "+f.First+")"))
		}
	}
	return b.String()
}

func (r *scoreSummary) weights() string {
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

// forecast reports a dry run, whose scores mean nothing.
func (r *scoreSummary) forecast() string {
	w := new(strings.Builder)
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
	return w.String()
}

func (r *scoreSummary) advantages() string {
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

func (r *scoreSummary) failures() string {
	var b strings.Builder
	for _, reward := range r.Rewards {
		b.WriteString(listFailures("Missing scores for "+reward.Name, reward.Missing))
	}
	return b.String() + listFailures("Rejected rows in "+r.input, r.Rejected)
}
