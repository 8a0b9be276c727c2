package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/replay"
)

// replaySummary says what a replay changed, for people.
func replaySummary(r *replay.Report, notes []string) string {
	headline := fmt.Sprintf("Replayed %s in %s, with no model call.", prose.Count(r.Rollouts, "rollout"), prose.Count(r.Groups, "group"))
	switch {
	case r.Identical:
		headline += "\nThe results are those of " + r.Baseline + ", byte for byte."
	case r.Baseline == "":
		headline += "\nThe dump has no advantage or score column to compare with."
	}
	var remarks strings.Builder
	for _, m := range r.Missing {
		remarks.WriteString(prose.Wrap("missing: ", fmt.Sprintf("%s for %s: %s, first at %s", prose.Count(m.Count, "score"), m.Reward, m.Cause, m.First)))
	}
	remarks.WriteString(listFailures("Rejected rows", r.Rejected) + remarksOf(notes, r.Warnings))
	return joinParagraphs(headline+"\n", replaySides(r), replayChanges(r), remarks.String())
}

func replaySides(r *replay.Report) string {
	var b strings.Builder
	rows := [][]string{{""}, {"rollouts kept"}, {"rollouts in conflict"}, {"groups with no signal"}, {"correlation with length"}}
	add := func(title string, s *replay.Side) {
		count := func(n *int) string {
			if n == nil {
				return "-"
			}
			return prose.Number(*n)
		}
		for i, cell := range []string{title, count(s.Kept), count(s.Conflicted), count(&s.SilentGroups), coefficient(s.LengthCorrelation)} {
			rows[i] = append(rows[i], cell)
		}
	}
	if r.Before != nil {
		fmt.Fprintf(&b, "Before: %s\n", strings.TrimSuffix(r.Baseline+", "+r.Before.Estimator, ", "))
		add("before", r.Before)
	}
	fmt.Fprintf(&b, "After:  %s\n\n", r.After.Estimator)
	add("after", &r.After)
	return b.String() + aligned(rows)
}

func replayChanges(r *replay.Report) string {
	c := r.Changes
	if c == nil || r.Identical {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Advantages, before against after: correlation %s\n", coefficient(c.Correlation))
	rate := func(label string, n int) {
		fmt.Fprintf(&b, "  %-12s %5.1f%%  %s of %s\n", label, 100*float64(n)/float64(max(r.Rollouts, 1)), prose.Number(n), prose.Count(r.Rollouts, "rollout"))
	}
	rate("flipped sign", c.Flipped)
	rate("became 0", c.Zeroed)
	rate("no longer 0", c.Revived)
	if len(c.LargestFlips) == 0 {
		return b.String()
	}
	rows := [][]string{{"group", "step", "rollout", "before", "after"}}
	for _, f := range c.LargestFlips {
		step := "-"
		if f.Step != nil {
			step = strconv.FormatInt(*f.Step, 10)
		}
		rows = append(rows, []string{prose.Printable(prose.Shorten(f.Group, 40)), step, strconv.Itoa(f.Rollout), statistic(f.Before, 1), statistic(f.After, 1)})
	}
	return b.String() + "\nThe largest flips:\n" + aligned(rows)
}

func coefficient(r *float64) string {
	if r == nil {
		return "-"
	}
	return fmt.Sprintf("%+.3f", *r)
}
