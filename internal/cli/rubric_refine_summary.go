package cli

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/refine"
)

func refineSummary(r *refine.Result, path string) string {
	var b strings.Builder
	b.WriteString("Search\n")
	b.WriteString(figureLine("rows", "%s feedback, %s selection, %s test", prose.Number(r.Rows.Feedback), prose.Number(r.Rows.Selection), prose.Number(r.Rows.Test)))
	b.WriteString(figureLine("start", "%s on selection", percentage(r.Versions[0].Fitness)))
	for i, round := range r.Rounds {
		b.WriteString(figureLine(fmt.Sprintf("round %d", i+1), "%s, after trying %s", percentage(round.Fitness), prose.Count(round.Tried, "version")))
	}
	if untried := len(r.Proposals) - (len(r.Versions) - 1); untried > 0 {
		b.WriteString(figureLine("not tried", "%s; proposals.jsonl says why", prose.Count(untried, "proposal")))
	}
	b.WriteString(figureLine("stopped", "%s", r.Stopped))
	b.WriteString(figureLine("spent", "%s of %s", prose.Number(r.Spent), prose.Number(r.Budget)))

	if r.Hash != r.StartHash {
		fmt.Fprintf(&b, "\nChanges from %s to %s\n", r.StartHash, r.Hash)
		for _, line := range strings.Split(rubric.Diff(refinedFile, r.Start, r.Best), "\n")[2:] {
			if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
				b.WriteString(prose.Wrap("  "+line[:1]+" ", prose.Printable(line[1:])))
			}
		}
	}

	fmt.Fprintf(&b, "\nAccuracy on %s that played no part above, with 95%% intervals%s\n", prose.Count(r.After.N, r.Unit), assistedLabel(r.ReferenceAssisted))
	b.WriteString(figureLine("before", "%s (%s)", percentage(r.Before.Accuracy), percentRange(r.Before.Interval)))
	b.WriteString(figureLine("after", "%s (%s)", percentage(r.After.Accuracy), percentRange(r.After.Interval)))
	if r.Hash != r.StartHash {
		b.WriteString(figureLine("difference", "%+.1f points (%+.1f to %+.1f)", 100*r.Difference, 100*r.Interval.Low, 100*r.Interval.High))
		b.WriteString(figureLine("prompts", "%s better, %s worse (p = %.2g)", prose.Number(r.Better), prose.Number(r.Worse), r.P))
	}
	for _, label := range r.Recall {
		b.WriteString(figureLine("recall of "+prose.Printable(label.Label), "%s, then %s, of %s", percentage(label.Before), percentage(label.After), prose.Number(label.N)))
	}
	b.WriteString("\n" + prose.Wrap("", refineFinding(r)) + listFailures("Failed", r.Missing) + listFailures("Rejected rows", r.Rejected) + listNotes(r.Notes))
	b.WriteString("Wrote " + prose.Printable(path) + ", with its diff and history beside it.\n")
	return b.String()
}

func refineFinding(r *refine.Result) string {
	switch {
	case r.Improved:
		return "Improved: the gain is beyond noise."
	case r.Hash == r.StartHash:
		return "No gain: no edit was kept, so the rubric is unchanged."
	case r.Interval.High < 0:
		return "No gain: the new rubric is WORSE. Keep the original."
	}
	return fmt.Sprintf("No gain beyond noise, which takes an interval above 0 and p of %g or less. Keep the original, or label more prompts.", refine.MaxChance)
}
