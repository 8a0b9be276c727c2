package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/distill"
	"github.com/assay/assay/internal/skill/judging"
)

// distilJudge is `assay skill distill --pairs`. The start is nil if it is to be drafted.
func (c *skillDistillCommand) distilJudge(ctx context.Context, w *workshop, d *distill.Distiller, start *skill.Skill) error {
	if len(c.Traces) > 0 || c.FromRun != "" || c.Tasks != "" || c.Python || c.Threshold != 1 || c.Holdout != 0.3 {
		return usagef("--pairs makes its own traces and holds out half of the prompts; leave out --traces, --from-run, --tasks, --python, --threshold and --holdout")
	}
	exam := &distill.Exam{
		Open:    func(s *skill.Skill) (*engine.Engine, error) { return judgingWith(w, s) },
		Judging: eval.Options{Seed: int64(c.Seed)}, Threshold: eval.DefaultThreshold,
	}
	set, err := c.readPairs(w, start)
	if err != nil {
		return err
	}
	if err := exam.Deal(set); err != nil {
		return usagef("--pairs: %w: to learn from, to select on and to test on", err)
	}
	printNotes(set.Notes...)
	var result judgeResult
	if err := w.run(ctx, func() (err error) {
		if start == nil {
			if start, err = d.Draft(ctx, c.Skill, c.Create); err != nil {
				return err
			}
		}
		result.Result, result.Test, err = d.RunExam(ctx, start, exam)
		return err
	}); err != nil {
		return err
	}
	result.Rejected = set.Rejected
	return c.deliverJudge(result, exam)
}

// judgingWith builds the recipe with a skill, if that is not nil, in place of the one that it names.
func judgingWith(w *workshop, s *skill.Skill) (*engine.Engine, error) {
	judge, err := buildSole(w, "skill", "try {judge: {type: skill, mode: pairwise}}", func(j *judging.Settings) {
		if s != nil {
			j.Swap = func(*skill.Skill) *skill.Skill { return s }
		}
	})
	return judge.Engine, err
}

func (c *skillDistillCommand) readPairs(w *workshop, start *skill.Skill) (*eval.Set, error) {
	e, err := judgingWith(w, start)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	reading, err := c.Reading.options(e.NeedsReference())
	if err != nil {
		return nil, err
	}
	return eval.Load(c.Pairs, eval.LoadOptions{Reading: reading, Stdin: os.Stdin})
}

// A judgeResult is a distillation, and its test if the test part could be scored.
type judgeResult struct {
	*distill.Result
	Test *eval.Report `json:"test,omitempty"`
}

func (c *skillDistillCommand) deliverJudge(r judgeResult, exam *distill.Exam) error {
	var test bytes.Buffer
	if err := writeJSONLine(&test, r.Test); err != nil {
		return err
	}
	r.Closing = fmt.Sprintf("%-10s%s to learn from, %s to select on, %s to test on\n%s", "Rows",
		prose.Number(len(exam.Learn.Cases)), prose.Number(len(exam.Select.Cases)), prose.Number(len(exam.Test.Cases)), testSummary(r.Test))
	err := c.deliver(r.Result, r, map[string][]byte{"test.json": test.Bytes()})
	complete := r.Test != nil && r.Test.Complete() && r.Test.Comparison.Against.Complete()
	switch {
	case err != nil && !errors.Is(err, errIncomplete):
	case !complete:
		return errIncomplete
	case r.Test.Comparison.Difference < -1e-9:
		return errWorse
	}
	return err
}

func testSummary(after *eval.Report) string {
	if after == nil {
		return ""
	}
	c, finding := after.Comparison, "The test does not show either skill to be better."
	switch {
	case !after.Complete() || !c.Against.Complete():
		finding = "Missing scores count as wrong here, so run it again before comparing."
	case c.Interval.Low > 0:
		finding = "The new skill is better."
	case c.Interval.High < 0:
		finding = "The new skill is WORSE; keep the original."
	case c.Difference < -1e-9:
		finding = "The new skill did worse, though by no more than chance could explain."
	}
	return fmt.Sprintf("Accuracy on %s that played no part above%s\n", prose.Count(c.N, after.Unit), assistedLabel(after.ReferenceAssisted)) +
		figureLine("before", "%s (%s)", percentage(c.Against.Accuracy), percentRange(c.Against.Interval)) +
		figureLine("after", "%s (%s)", percentage(after.Accuracy), percentRange(after.Interval)) +
		figureLine("difference", "%+.1f points (%+.1f to %+.1f)", 100*c.Difference, 100*c.Interval.Low, 100*c.Interval.High) +
		prose.Wrap("  ", finding) + listFailures("Missing before", c.Against.Missing) + listFailures("Missing after", after.Missing)
}
