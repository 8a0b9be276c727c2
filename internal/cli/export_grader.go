package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export/grader"
	"github.com/assay/assay/internal/judge/pointwise"
	"github.com/assay/assay/internal/judge/training"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// graderExportFlags are shared by the exports that put a recipe's grade reward to work.
type graderExportFlags struct {
	Data   []string `arg:"" help:"Responses with their grades, as assay eval reads them; - is standard input."`
	Labels string   `placeholder:"COLUMN" help:"The column of gold grades (default: expected)."`
	JSON   bool     `help:"Print the counts as JSON."`
	workshopFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

// A graderReport is what both exports report.
type graderReport struct {
	Rows int `json:"rows"`
	grader.Omissions
	Rejected []eval.Failure `json:"rejected,omitempty"`
	Notes    []string       `json:"notes,omitempty"`
}

func (r *graderReport) incomplete() bool { return r.FirstError != "" || len(r.Rejected) > 0 }

func (r *graderReport) details() string {
	notes := slices.Clone(r.Notes)
	if r.FirstError != "" {
		notes = append(notes, "the first failure: "+r.FirstError)
	}
	return joinParagraphs(countTable("responses left out", countRows("", r.LeftOut)), listFailures("Rejected rows", r.Rejected), listNotes(notes))
}

// gradeOf returns the judge of the recipe's one grade reward.
func gradeOf(w *workshop) (*pointwise.BuiltGrade, error) {
	var g *pointwise.BuiltGrade
	found := map[string]bool{}
	e, err := w.engine(func(name string, settings reward.Settings) error {
		if s, ok := settings.(*pointwise.Grade); ok {
			found[name], s.Built = true, func(built *pointwise.BuiltGrade) { g = built }
			if w.Model != "" {
				s.Models = []string{w.Model}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer e.Close() // The models are the workshop's, and outlive it.
	if len(found) != 1 {
		return nil, usagef("the recipe needs one reward of type grade, and %s has %d", w.Recipe, len(found))
	}
	return g, nil
}

// load returns the recipe's judge, and the items for it to grade.
func (f *graderExportFlags) load(w *workshop, r *graderReport) (*pointwise.BuiltGrade, []grader.Item, error) {
	if f.Recipe == "" {
		return nil, nil, usagef("give --recipe, with one reward of type grade, such as {rewards: {relevant: {type: grade}}}")
	}
	g, err := gradeOf(w)
	if err != nil {
		return nil, nil, err
	}
	reading, err := f.Reading.options(false)
	if err != nil {
		return nil, nil, err
	}
	set, err := eval.Load(f.Data, eval.LoadOptions{Reading: reading, Labels: f.Labels, Unlabelled: true, Stdin: os.Stdin})
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil, usageError{err}
	} else if err != nil {
		return nil, nil, err
	}
	r.Rejected = set.Rejected
	items, err := grader.Items(set, g.Labels, &r.Omissions)
	if err != nil {
		return nil, nil, usagef("%w; set the reward's labels to those of the data", err)
	}
	// True and false are read as 1 and 0, and on a longer scale 1 is a poor grade.
	if k := len(g.Labels); k > 2 && onlyRightAndWrong(set) {
		r.Notes = append(r.Notes, fmt.Sprintf("every gold grade is 0 or 1, and the judge has %d labels; if they mean wrong and right, give the reward labels: [no, yes]", k))
	}
	return g, items, nil
}

func onlyRightAndWrong(set *eval.Set) bool {
	highest := 0.0
	for _, c := range set.Cases {
		for _, label := range c.Labels {
			if label > highest {
				highest = label
			}
		}
	}
	return set.Form == eval.Expected && highest == 1
}

type exportTargetsCommand struct {
	graderExportFlags
	Output string `short:"o" required:"" placeholder:"FILE" help:"Write the rows here as JSON Lines."`
}

func (*exportTargetsCommand) Help() string {
	return `The recipe's grade reward is the teacher. Each row has its prompt, its probability for each label and the gold label, if the data has one. SFTTrainer also takes the rows as they are.

Example:

  assay export targets graded.jsonl -r teacher.yaml -o targets.jsonl`
}

func (c *exportTargetsCommand) Run(ctx context.Context) error {
	if c.Output == standardStream {
		return usagef("standard output is for the counts; give -o a file")
	}
	for _, input := range c.Data {
		if err := (&scoreCommand{Input: input, Recipe: c.Recipe, Output: c.Output}).checkOutput(); err != nil {
			return err
		}
	}
	w, err := c.open()
	defer w.close()
	if err != nil {
		return err
	}
	var r targetsReport
	teacher, items, err := c.load(w, &r.graderReport)
	if err != nil {
		return err
	}
	out, err := createOutput(c.Output)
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
	return outputFolder{c.Output: out}.deliver(&r, c.JSON, r.incomplete())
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

type exportCurriculumCommand struct {
	graderExportFlags
	Output      string   `short:"o" required:"" placeholder:"DIR" help:"Write stageN.jsonl, stageN-sft.jsonl and stageN-review.jsonl here."`
	Stage       int      `default:"1" placeholder:"N" help:"Which of the three stages comes next (default: ${default})."`
	Size        int      `placeholder:"ROWS" help:"The rows in the stage. Without it, as many as there are items to learn from."`
	Checkpoints []string `placeholder:"NAME" help:"The lines of a trace, if the training reward has other than its default ones."`
	Seed        int64    `placeholder:"N" help:"Changes which items are drawn, and their order."`
}

// maxStageRows bounds --size, since a stage is drawn in memory.
const maxStageRows = 1_000_000

func (*exportCurriculumCommand) Help() string {
	return `The model of the recipe's grade reward is the judge in training. It grades each response 8 times, and the number that it gets right says how hard that is. Train on the stage with TRL's GRPOTrainer, serve the new weights, and run the next.

Example:

  assay export curriculum graded.jsonl -r student.yaml --stage 1 -o stages`
}

func (c *exportCurriculumCommand) Run(ctx context.Context) error {
	if c.Stage < 1 || c.Stage > grader.Stages || c.Size < 0 || c.Size > maxStageRows {
		return usagef("--stage must be from 1 to %d, and --size from 1 to %s", grader.Stages, prose.Number(maxStageRows))
	}
	w, err := c.open()
	defer w.close()
	if err != nil {
		return err
	}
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
	drawn := grader.Draw(measured, c.Stage, c.Size, c.Seed)
	r.count(measured, drawn)
	traces, doubts := grader.Traces(measured), grader.Doubts(measured)
	r.Traces = len(traces)
	if err := cmp.Or(writeJSONLines(files[names[0]], grader.Tasks(drawn)), writeJSONLines(files[names[1]], traces), writeJSONLines(files[names[2]], doubts)); err != nil {
		return err
	}
	return files.deliver(&r, c.JSON, r.incomplete() || r.Rows == 0)
}

func (c *exportCurriculumCommand) pupil(g *pointwise.BuiltGrade) (grader.Pupil, error) {
	p := grader.Pupil{Juror: g.Jurors[0], Form: training.DefaultForm(), Guideline: g.Guideline, Temperature: *cmp.Or(g.Temperature, new(1.0)), Stage: c.Stage}
	if p.Form.Labels = g.Labels; c.Checkpoints != nil {
		p.Form.Checkpoints = nil
	}
	for _, name := range c.Checkpoints {
		p.Form.Checkpoints = append(p.Form.Checkpoints, strings.TrimSpace(name))
	}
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
