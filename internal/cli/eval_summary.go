package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/prose"
)

// An evalSummary is eval's report, for people.
type evalSummary struct{ *eval.Report }

func (s evalSummary) String() string {
	return joinParagraphs(s.headline(), s.flagging(), s.categories(), s.figures(), s.comparison(), s.misses(),
		listFailures("Missing scores", s.Missing)+listFailures("Rejected rows", s.Rejected), listNotes(s.Notes))
}

func assistedLabel(assisted bool) string {
	if assisted {
		return ", reference-assisted"
	}
	return ""
}

func (s evalSummary) headline() string {
	return fmt.Sprintf("Accuracy %s (95%% interval %s)%s\n", percentage(s.Accuracy), percentRange(s.Interval), assistedLabel(s.ReferenceAssisted)) +
		prose.Wrap("  ", fmt.Sprintf("%s on %s from %s. The metric is %s.", s.Recipe, prose.Count(s.N, s.Unit), prose.Count(s.Prompts, "prompt"), s.Metric))
}

// maxCategories is the most that a terminal is shown.
const maxCategories = 30

func (s evalSummary) categories() string {
	if len(s.Categories) < 2 {
		return ""
	}
	rows := [][]string{{"category", s.Unit + "s", "accuracy", "95% interval"}}
	for _, c := range s.Categories[:min(len(s.Categories), maxCategories)] {
		rows = append(rows, []string{prose.Printable(prose.Shorten(c.Name, 36)), prose.Number(c.N), percentage(c.Accuracy), percentRange(c.Interval)})
	}
	if more := len(s.Categories) - maxCategories; more > 0 {
		return aligned(rows) + fmt.Sprintf("  and %s more, which --json lists\n", prose.Number(more))
	}
	return aligned(rows)
}

func (s evalSummary) figures() string {
	var b strings.Builder
	b.WriteString(figureLine("outcomes", "%s right, %s wrong, %s, %s", prose.Number(s.Right), prose.Number(s.Wrong), prose.Count(s.Ties, "tie"), prose.Count(s.Errors, "error")))
	if c := s.Confusion; c != nil {
		b.WriteString(mistakeLine("false positives", c.FalsePositives, c.Negatives, c.FalsePositiveInterval))
		b.WriteString(mistakeLine("false negatives", c.FalseNegatives, c.Positives, c.FalseNegativeInterval))
	}
	if s.Decided != nil {
		b.WriteString(figureLine("decided", "%s, with ties and errors left out", percentage(*s.Decided)))
	}
	for _, f := range s.Figures {
		b.WriteString(figureLine(f.Name, "%s", percentage(f.Value)))
	}
	b.WriteString(gradingLines(s.Grading))
	if o := s.Order; o != nil {
		b.WriteString(figureLine("order", "%s consistent; the first shown wins %s", percentage(o.Consistency), percentage(o.FirstWins)))
	}
	if l := s.Length; l != nil {
		b.WriteString(figureLine("length", "the longer wins %s, and by the labels %s", percentage(l.RecipePrefersLonger), percentage(l.LabelsPreferLonger)))
	}
	return b.String() + costLine(s.Cost)
}

func mistakeLine(label string, mistakes, among int, interval eval.Interval) string {
	if among == 0 {
		return figureLine(label, "no response could be one")
	}
	return figureLine(label, "%s of %s, %s (%s)", prose.Number(mistakes), prose.Number(among), percentage(float64(mistakes)/float64(among)), percentRange(interval))
}

func costLine(c eval.Cost) string {
	if c.Calls+c.Reused+c.Failed == 0 {
		return ""
	}
	price := ""
	if c.Price > 0 {
		price = ", price " + cost(c.Price)
	}
	return figureLine("cost", "%s, %s reused, %s failed; %s tokens in, %s out%s", prose.Count(c.Calls, "call"),
		prose.Number(c.Reused), prose.Number(c.Failed), prose.Number(c.InputTokens), prose.Number(c.OutputTokens), price)
}

func (s evalSummary) comparison() string {
	c := s.Comparison
	if c == nil {
		return ""
	}
	other, finding := c.Against, "The data does not show either recipe to be better."
	if c.Interval.Low > 0 {
		finding = s.Recipe + " is better."
	} else if c.Interval.High < 0 {
		finding = other.Recipe + " is better."
	}
	return "Against " + prose.Printable(other.Recipe) + "\n" +
		figureLine("its accuracy", "%s (%s)%s", percentage(other.Accuracy), percentRange(other.Interval), assistedLabel(other.ReferenceAssisted)) +
		figureLine("difference", "%+.1f points (%+.1f to %+.1f)", 100*c.Difference, 100*c.Interval.Low, 100*c.Interval.High) +
		figureLine("paired", "better on %s and worse on %s of %s", prose.Number(c.Better), prose.Number(c.Worse), prose.Number(c.N)) +
		costLine(other.Cost) + prose.Wrap("  ", finding) + listFailures("Its missing scores", other.Missing)
}

func (s evalSummary) misses() string {
	if len(s.Misses) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("Worst misses:\n")
	for _, m := range s.Misses {
		place, roles := m.File, []string{"response"}
		if m.Line > 0 {
			place += fmt.Sprint(":", m.Line)
		}
		if m.ID != "" {
			place += " (" + prose.Shorten(m.ID, 40) + ")"
		}
		if len(m.Responses) == 2 {
			roles = []string{"better", "worse"}
		}
		b.WriteString(prose.Wrap("  ", fmt.Sprintf("%s by %.3g at %s", m.Kind, m.Margin, place)))
		for i, r := range m.Responses {
			b.WriteString(prose.Wrap(fmt.Sprintf("    %-9s", roles[i]), cmp.Or(prose.Ending(r.Text, 60), "(no text)")))
			if r.Reason != "" {
				b.WriteString(prose.Wrap("      why    ", prose.Shorten(r.Reason, 120)))
			}
		}
	}
	return b.String()
}
