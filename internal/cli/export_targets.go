package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/export/grader"
	"github.com/assay/assay/internal/prose"
)

type exportTargetsCommand struct {
	rowsFlags
	graderExportFlags
}

func (*exportTargetsCommand) Help() string {
	return `The recipe's grade reward is the teacher. Each row has its prompt, its probability for each label and the gold label, if the data has one. SFTTrainer also takes the rows as they are.

Example:

  assay export targets graded.jsonl -r teacher.yaml -o targets.jsonl`
}

func (c *exportTargetsCommand) checkFlags() error {
	return c.checkRows(slices.Concat(c.Data, []string{c.Recipe})...)
}

func (c *exportTargetsCommand) Run(ctx context.Context, w *workshop) error {
	var r targetsReport
	teacher, items, err := c.load(w, &r.graderReport)
	if err != nil {
		return err
	}
	out, err := c.createRows(c.Quiet)
	if err != nil {
		return err
	}
	defer out.discard()
	if err := w.run(ctx, func() error {
		return grader.Targets(ctx, teacher, items, &r.Omissions, w.stage("Grading responses", len(items)), func(t grader.Target) error {
			r.count(t)
			return writeJSONLine(out, t)
		})
	}); err != nil {
		return err
	}
	if r.Rows == 0 {
		return fmt.Errorf("no response made a row, so nothing was written\n%s", r.details())
	}
	return out.deliver(&r, r.incomplete())
}

// A targetsReport is what `assay export targets --json` prints.
type targetsReport struct {
	graderReport
	// Labelled counts the rows with a gold label, and Agreed those where it is the teacher's.
	Labelled int `json:"labelled"`
	Agreed   int `json:"agreed"`
}

func (r *targetsReport) count(t grader.Target) {
	r.Rows++
	if t.Gold != "" {
		r.Labelled++
	}
	if t.Gold == t.Label() {
		r.Agreed++
	}
}

func (r *targetsReport) String() string {
	head := prose.Count(r.Rows, "row")
	if r.Labelled > 0 {
		head += fmt.Sprintf("; the teacher agrees with %s of %s", prose.Number(r.Agreed), prose.Count(r.Labelled, "gold label"))
	}
	return joinParagraphs(head+"\n", r.details())
}
