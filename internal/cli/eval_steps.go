package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/ground/steps"
	"github.com/assay/assay/internal/prose"
)

// stepFlags turn eval from whole responses to their steps.
type stepFlags struct {
	StepLabels string `placeholder:"COLUMN" help:"Measure a visual_steps reward by F1 on steps, against this list of labels. With --corrupt alone, step_labels."`
	Corrupt    string `placeholder:"DAMAGE" oneof:"flip,drop" help:"Measure steps again as more and more of the images' facts are damaged."`
}

func (c *evalCommand) runSteps(ctx context.Context) error {
	damage := steps.Damage(c.Corrupt)
	if c.Against != "" || c.By != "" {
		return usagef("--against and --by measure whole responses; drop them, or --step-labels and --corrupt")
	}
	s := &labelledSession{labelledFlags: &c.labelledFlags, files: c.Data}
	defer s.close()
	if err := s.open(ctx, []string{c.Recipe}, eval.LoadOptions{Unlabelled: true}); err != nil {
		return err
	}
	var r *eval.StepReport
	err := s.watch(ctx, func() (err error) {
		r, err = s.judges[0].Steps(ctx, s.set, cmp.Or(c.StepLabels, "step_labels"), damage)
		return err
	})
	if err != nil {
		return err
	}
	r.Recipe = c.Recipe
	return conclude(os.Stdout, described{r, stepSummary(r)}, c.JSON, !r.Complete())
}

func stepSummary(r *eval.StepReport) string {
	headline, figures, table := "No step could be measured\n", "", ""
	if r.Steps > 0 {
		headline = fmt.Sprintf("Macro-F1 %s (95%% interval %s)\n", percentage(r.MacroF1), percentRange(r.Interval)) +
			prose.Wrap("  ", fmt.Sprintf("%s on %s. The metric is the mean F1 of the right and the wrong steps.", r.Recipe, prose.Count(r.Steps, "labelled step")))
		figures = figureLine("F1, right steps", "%s", percentage(r.RightF1)) + figureLine("F1, wrong steps", "%s", percentage(r.WrongF1)) +
			figureLine("without the gate", "%s", percentage(r.UngatedF1))
	}
	if len(r.Corruption) > 0 {
		rows := [][]string{{string(r.Corruption[0].Damage), "facts changed", "steps", "macro-F1", "95% interval", "without the gate"}}
		for _, run := range r.Corruption {
			rows = append(rows, []string{
				fmt.Sprintf("%.1f", run.Ratio), percentage(run.Changed), prose.Number(run.Steps),
				percentage(run.MacroF1), percentRange(run.Interval), percentage(run.UngatedF1),
			})
		}
		table = aligned(rows)
	}
	return joinParagraphs(headline, figures+costLine(r.Cost), table,
		listFailures("Missing scores", r.Missing)+listFailures("Rejected rows", r.Rejected), listNotes(r.Notes))
}
