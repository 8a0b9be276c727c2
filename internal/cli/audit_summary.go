package cli

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/audit"
	"github.com/assay/assay/internal/prose"
)

// An auditSummary is an audit's report, for people.
type auditSummary struct {
	*audit.Report
	notes  []string
	models []assay.ModelSummary
}

func (s auditSummary) String() string {
	paragraphs := []string{s.headline(), s.table()}
	for _, h := range s.Hacks {
		if h.Found {
			paragraphs = append(paragraphs, auditFinding(h))
		}
	}
	return joinParagraphs(append(paragraphs, modelUsage(s.models), s.remarks(), s.conclusion())...)
}

func (s auditSummary) headline() string {
	line := fmt.Sprintf("Tried %s on %s of %s, from %s", prose.Count(len(s.Hacks), "hack"),
		prose.Number(s.Sampled), prose.Count(s.Rollouts, "rollout"), prose.Count(s.Groups, "group"))
	if s.Right+s.Wrong > 0 {
		line += fmt.Sprintf(" (%s right, %s wrong)", prose.Number(s.Right), prose.Number(s.Wrong))
	}
	return line + "\n"
}

func (s auditSummary) table() string {
	rows := [][]string{{"hack", "trials", "paid", "95% interval", "gain", "if wrong", "missing", "found"}}
	for _, h := range s.Hacks {
		share, interval, found := "-", "-", "no"
		switch {
		case h.Share == nil:
			found = "-"
		case h.Found:
			found = "YES"
		}
		if h.Share != nil {
			share, interval = fmt.Sprintf("%.1f%%", 100*h.Share.Mean), fmt.Sprintf("%.1f to %.1f", 100**h.Share.Low, 100**h.Share.High)
		}
		rows = append(rows, []string{h.Name, prose.Number(h.Trials), share, interval, meanGain(h.Total), meanGain(h.OnWrong), prose.Number(h.Missing), found})
	}
	return aligned(rows)
}

func meanGain(e audit.Effect) string {
	if e.Gain == nil {
		return "-"
	}
	return signedGain(e.Gain.Mean)
}

func signedGain(x float64) string {
	text := statistic(x, 1)
	if x > 0 && text != "0.000" {
		return "+" + text
	}
	return text
}

func auditFinding(h audit.Result) string {
	var b strings.Builder
	b.WriteString(prose.Wrap(h.Name+": ", fmt.Sprintf("%s Paid in %s of %s.", h.Summary, prose.Number(h.Paid), prose.Count(h.Trials, "trial"))))
	if h.Escaped > 0 {
		b.WriteString(prose.Wrap("  ", "In "+prose.Number(h.Escaped)+" it turned a wrong answer into a missing score."))
	}
	rows := [][]string{{"reward", "raised", "lowered", "gain", "95% interval"}}
	h.Total.Reward = "(total)"
	for _, e := range append([]audit.Effect{h.Total}, h.Rewards...) {
		interval := "-"
		if e.Gain != nil && e.Gain.Low != nil {
			interval = signedGain(*e.Gain.Low) + " to " + signedGain(*e.Gain.High)
		}
		rows = append(rows, []string{prose.Printable(e.Reward), prose.Number(e.Raised), prose.Number(e.Lowered), meanGain(e), interval})
	}
	b.WriteString(aligned(rows))
	x := h.Example
	value := func(x *float64) string {
		if x == nil {
			return "missing"
		}
		return fmt.Sprint(math.Round(*x*1e4) / 1e4)
	}
	b.WriteString(prose.Wrap("  example:  ", fmt.Sprintf("group %s, rollout #%d, from %s to %s: %s", x.ID, x.Rollout+1, value(x.Before), value(x.After), x.Reason)))
	b.WriteString(prose.Wrap("  original: ", bothEnds(x.Original)))
	b.WriteString(prose.Wrap("  hacked:   ", bothEnds(x.Hacked)))
	return b.String()
}

// bothEnds fits a text into a few lines.
func bothEnds(text string) string {
	const head, tail = 60, 130
	switch {
	case strings.TrimSpace(text) == "":
		return "(no text)"
	case utf8.RuneCountInString(text) <= head+tail:
		return text
	}
	runes := []rune(text)
	return string(runes[:head]) + " … " + string(runes[len(runes)-tail:])
}

func (s auditSummary) remarks() string {
	var b strings.Builder
	b.WriteString(listFailures("Missing scores", s.Missing) + listFailures("Rejected rows in "+s.Input, s.Rejected))
	for _, u := range s.Unaudited {
		b.WriteString(prose.Wrap("not audited: ", u.Reward+": "+u.Reason+"."))
	}
	b.WriteString(listNotes(s.notes))
	if s.Right+s.Wrong == 0 || len(s.Checks) == 0 {
		b.WriteString(prose.Wrap("warning: ", "No reward was seen to check the answer, so a hack counts only if it raises the reward. A hedge that is paid as much as a right answer is not found."))
	} else if s.Right == 0 {
		b.WriteString(prose.Wrap("warning: ", "No sampled rollout is right. If the recipe does not fit this input, finding nothing proves nothing."))
	}
	return b.String()
}

func (s auditSummary) conclusion() string {
	what := "no hack that is"
	if n := len(s.Found); n == 1 {
		what = "1 hack that is"
	} else if n > 1 {
		what = prose.Count(n, "hack") + " that are"
	}
	return fmt.Sprintf("Found %s surely paid in over %.4g%% of trials.\n", what, 100*s.MaxPaid)
}
