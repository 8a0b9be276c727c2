package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/export/grader"
	"github.com/assay/assay/internal/judge/pointwise"
	"github.com/assay/assay/internal/judge/training"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

type exportCurriculumCommand struct {
	Output string `short:"o" required:"" placeholder:"DIR" help:"Write stageN.jsonl, stageN-sft.jsonl and stageN-review.jsonl here."`
	Stage  int    `default:"1" placeholder:"N" range:"1..${stages}" help:"Which of the three stages comes next."`
	Size   int    `placeholder:"N" range:"1..1000000" help:"The rows in the stage. Without it, as many as there are items to learn from."`
	checkpointsFlag
	seedFlag
	jsonFlag
	graderExportFlags
}

func (*exportCurriculumCommand) Help() string {
	return `The model of the recipe's grade reward is the judge in training. It grades each response 8 times, and the number that it gets right says how hard that is. Train on the stage with TRL's GRPOTrainer, serve the new weights, and run the next.

Example:

  assay export curriculum graded.jsonl -r student.yaml --stage 1 -o stages`
}

func (c *exportCurriculumCommand) Run(ctx context.Context, w *workshop) error {
	r := curriculumReport{Stage: c.Stage, Items: map[grader.Bucket]int{}, Drawn: map[grader.Bucket]int{}}
	g, items, err := c.load(w, &r.graderReport)
	if err != nil {
		return err
	}
	pupil, err := c.pupil(g)
	if err != nil {
		return err
	}
	if items = r.labelled(items); len(items) == 0 {
		return usagef("no response has a grade; put them in a column called expected, or name theirs with --labels")
	}
	stem := fmt.Sprint("stage", c.Stage)
	names := []string{stem + ".jsonl", stem + "-sft.jsonl", stem + "-review.jsonl"}
	files, err := createFolder(c.Output, names, c.Data...)
	defer files.discard()
	if err != nil {
		return err
	}
	var measured []grader.Measured
	if err := w.run(ctx, func() (err error) {
		measured, err = pupil.Measure(ctx, items, &r.Omissions, w.stage("Grading each response 8 times", len(items)))
		return err
	}); err != nil {
		return err
	}
	drawn := grader.Draw(measured, c.Stage, c.Size, int64(c.Seed))
	r.count(measured, drawn)
	traces, doubts := grader.Traces(measured), grader.Doubts(measured)
	r.Traces = len(traces)
	if err := cmp.Or(writeJSONLines(files[names[0]], grader.Tasks(drawn)), writeJSONLines(files[names[1]], traces), writeJSONLines(files[names[2]], doubts)); err != nil {
		return err
	}
	return files.deliver(&r, c.JSON, r.incomplete() || r.Rows == 0)
}

func (c *exportCurriculumCommand) pupil(g *pointwise.BuiltGrade) (grader.Pupil, error) {
	p := grader.Pupil{Juror: g.Jurors[0], Form: c.traceForm(), Guideline: g.Guideline, Temperature: *cmp.Or(g.Temperature, new(1.0)), Stage: c.Stage}
	p.Form.Labels = g.Labels
	switch {
	case len(g.Models) > 1:
		return p, usagef("a curriculum is for one model, and the reward has a panel; choose with --model")
	case p.Temperature == 0:
		return p, usagef("at temperature 0 all 8 samples are alike; remove the reward's temperature, or raise it")
	}
	if _, err := (&training.AnswerFirst{Labels: p.Form.Labels, Checkpoints: p.Form.Checkpoints}).New(reward.Env{}); err != nil {
		return p, usagef("judge_answer_first could not reward such traces: %w", err)
	}
	return p, nil
}

// A curriculumReport is what `assay export curriculum --json` prints.
type curriculumReport struct {
	Stage int `json:"stage"`
	graderReport
	// Items counts those in each bucket, and Drawn the rows that came from it.
	Items  map[grader.Bucket]int `json:"items"`
	Drawn  map[grader.Bucket]int `json:"drawn"`
	Traces int                   `json:"traces"`
}

func (r *curriculumReport) labelled(items []grader.Item) []grader.Item {
	return slices.DeleteFunc(items, func(item grader.Item) bool {
		if item.Gold == "" {
			r.Add("no grade")
		}
		return item.Gold == ""
	})
}

func (r *curriculumReport) count(measured, drawn []grader.Measured) {
	malformed := 0
	for _, m := range measured {
		r.Items[m.Bucket()]++
		malformed += m.Malformed()
	}
	for _, m := range drawn {
		r.Drawn[m.Bucket()]++
	}
	if samples := len(measured) * grader.Samples; 2*malformed > samples {
		r.notef("%d of %d replies lack the form of a trace; fine-tune the judge on a teacher's stage1-sft.jsonl first", malformed, samples)
	}
	if r.Rows = len(drawn); r.Rows == 0 {
		r.notef("the stage is empty: the judge gets no item sometimes right and sometimes wrong")
		return
	}
	for _, b := range []grader.Bucket{grader.Easy, grader.Medium, grader.Hard} {
		if r.Items[b] == 0 {
			r.notef("no item is %s, so the other buckets share its %d%%", b, grader.Mix(r.Stage)[b])
		} else if r.Drawn[b] > r.Items[b] {
			r.notef("the %s items are repeated to fill their share; a smaller --size avoids that", b)
		}
	}
}

func (r *curriculumReport) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *curriculumReport) String() string {
	table := [][]string{{"bucket", "items", "rows"}}
	for _, b := range []grader.Bucket{grader.Solved, grader.Easy, grader.Medium, grader.Hard, grader.Review} {
		table = append(table, []string{string(b), prose.Number(r.Items[b]), prose.Number(r.Drawn[b])})
	}
	head := fmt.Sprintf("Stage %d: %s for GRPO, and %s for SFT\n", r.Stage, prose.Count(r.Rows, "row"), prose.Count(r.Traces, "trace"))
	return joinParagraphs(head, aligned(table), r.details())
}
