package cli

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/prose"
)

// gradingLines are the figures for labels that are whole grades.
func gradingLines(g *eval.Grading) string {
	if g == nil {
		return ""
	}
	var b strings.Builder
	if a := g.Agreement; a != nil {
		var recalls []string
		for _, r := range a.Recall {
			recalls = append(recalls, fmt.Sprintf("%d: %s of %s", r.Label, percentage(r.Accuracy), prose.Number(r.N)))
		}
		b.WriteString(figureLine("grades", "%s too high, %s too low, bias %+.2f", percentage(a.Over), percentage(a.Under), a.Bias))
		b.WriteString(figureLine("recall by label", "%s", strings.Join(recalls, "; ")))
		b.WriteString(figureLine("macro-F1", "%.3f", a.MacroF1))
		b.WriteString(figureLine("binary accuracy", "%s, where 2 or more is relevant", percentage(a.BinaryAccuracy)))
	}
	if r := g.Ranking; r != nil {
		var gains []string
		for _, at := range r.NDCG {
			gains = append(gains, fmt.Sprintf("@%d %.3f", at.K, at.Value))
		}
		npnr := "undefined"
		if r.NPNR != nil {
			npnr = fmt.Sprintf("%.3f", *r.NPNR)
		}
		b.WriteString(figureLine("NDCG", "%s", strings.Join(gains, ", ")))
		b.WriteString(figureLine("nPNR", "%s (pairs: %s right, %s wrong, %s tied)", npnr, prose.Number(r.Right), prose.Number(r.Wrong), prose.Number(r.Ties)))
	}
	return b.String()
}
