package cli

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/prose"
)

// flagging sets the recipe beside the baselines, as a detector of hallucinations.
func (s evalSummary) flagging() string {
	if s.Flagging == nil {
		return ""
	}
	rows := [][]string{{"flagged by", "precision", "recall", "AUROC"}}
	for _, d := range s.Flagging.Detectors {
		area := "-"
		if d.AUROC != nil {
			area = fmt.Sprintf("%.2f", *d.AUROC)
		}
		rows = append(rows, []string{d.Name, shareCell(d.Precision), shareCell(d.Recall), area})
	}
	return fmt.Sprintf("Hallucinated: %s of %s, with 95%% intervals\n", prose.Number(s.Flagging.Hallucinated), prose.Count(s.N, "answer")) + aligned(rows)
}

func shareCell(s *eval.Share) string {
	if s == nil {
		return "-"
	}
	return fmt.Sprintf("%d/%d, %.0f%% (%.0f to %.0f)", s.Count, s.N, 100*s.Value, 100*s.Interval.Low, 100*s.Interval.High)
}
