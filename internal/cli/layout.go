package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/prose"
)

func countRows(prefix string, counts map[string]int) (rows [][]string) {
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, []string{prefix + reason, prose.Number(counts[reason])})
	}
	return rows
}

func countTable(title string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	return aligned(append([][]string{{title, "count"}}, rows...))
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

func cost(x float64) string {
	if x == 0 {
		return "-"
	}
	return strconv.FormatFloat(x, 'f', 4, 64)
}

func modelUsage(models []assay.ModelSummary) string {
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

func remarksOf(notes, warnings []string) string {
	var b strings.Builder
	b.WriteString(listNotes(notes))
	for _, warning := range warnings {
		b.WriteString(prose.Wrap("warning: ", warning))
	}
	return b.String()
}

func joinParagraphs(paragraphs ...string) string {
	return strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n")
}

func percentage(x float64) string { return fmt.Sprintf("%.1f%%", 100*x) }

func percentRange(i eval.Interval) string { return percentage(i.Low) + " to " + percentage(i.High) }

func figureLine(label, format string, args ...any) string {
	return prose.Wrap(fmt.Sprintf("  %-20s  ", label), fmt.Sprintf(format, args...))
}

func listFailures(title string, list []assay.Failure) string {
	if len(list) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(prose.Printable(title) + ":\n")
	for _, f := range list {
		b.WriteString(prose.Wrap(fmt.Sprintf("  %5s  ", prose.Number(f.Count)), f.Cause+", first at "+f.First))
	}
	return b.String()
}

func listNotes(notes []string) string {
	var b strings.Builder
	for _, note := range notes {
		b.WriteString(prose.Wrap("note: ", note))
	}
	return b.String()
}
