package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export/teacher"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/judge/training"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/settings"
)

type exportTeacherCommand struct {
	Data   []string `arg:"" sep:"none" reads:"-" help:"Labelled files of one form, as \"assay eval\" reads them; - is standard input."`
	Method string   `required:"" placeholder:"METHOD" oneof:"writing-zero,proxy-grm,rag-match,afrl" help:"Which judge to make data for."`
	Output string   `short:"o" required:"" placeholder:"DIR" help:"Write the files here."`
	labelFlags
	seedFlag
	jsonFlag
	modelFlag
	scoringFlags

	Rubric string `placeholder:"FILE|NAME" hint:"${rubrics}" help:"For writing-zero, the general principles. Without it, creative_writing."`
	checkpointsFlag
	Student string `placeholder:"MODEL" help:"For rag-match, the recipe's model that writes the third phase's rationales. Without it, the teacher."`
	searchFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

func (*exportTeacherCommand) Help() string {
	return `The model is the teacher. Its traces are kept where they agree with the labels, in files that TRL loads as they are.

  writing-zero  pairs          sft, rl
  proxy-grm     pairs          sft, rl, proxy-sft, proxy-rl
  rag-match     grades 0 to 3  phase1, phase2, phase3
  afrl          grades         sft

Example:

  assay export teacher pairs.jsonl --method writing-zero -o data`
}

// checkFlags refuses a flag that would have no effect.
func (c *exportTeacherCommand) checkFlags() error {
	for _, f := range []struct {
		name, method string
		given        bool
	}{
		{"rubric", "writing-zero", c.Rubric != ""},
		{"search", "rag-match", c.Search != ""},
		{"student", "rag-match", c.Student != ""},
		{"checkpoints", "afrl", c.Checkpoints != nil},
	} {
		if f.given && f.method != c.Method {
			return usagef("--%s is for --method %s", f.name, f.method)
		}
	}
	return nil
}

func (c *exportTeacherCommand) Run(ctx context.Context, w *workshop) error {
	grade, err := c.judge(w)
	if err != nil {
		return err
	}
	set, err := c.load()
	if err != nil {
		return err
	}
	grounding := &teacher.Grounding{Passages: c.TopK}
	plan, err := c.plan(ctx, set, grade, grounding)
	if problem, ok := errors.AsType[*settings.Error](err); ok {
		return usagef("--%s: %s", problem.Path, strings.TrimSuffix(problem.Problem, "; a path is relative to the recipe's folder"))
	} else if err != nil {
		return usageError{err}
	}
	files, err := createFolder(c.Output, plan.Files, slices.Concat(c.Data, []string{c.Rubric, c.Search})...)
	defer files.discard()
	if err != nil {
		return err
	}
	if err := c.ground(ctx, w, grounding); err != nil {
		return err
	}
	var report teachingReport
	if err := w.run(ctx, func() (err error) {
		report.Report, err = plan.Run(ctx, teacher.Options{
			Juror: grade.juror, Seed: int64(c.Seed), Stage: w.stage,
			Write: func(file string, row any) error { return writeJSONLine(files[file], row) },
		})
		return err
	}); err != nil {
		return err
	}
	return files.deliver(report, c.JSON, len(report.Missing)+len(report.Rejected) > 0)
}

// A teachingJudge is the teacher and, for afrl, what it grades by.
type teachingJudge struct {
	juror     judge.Juror
	form      training.Form
	guideline string
}

// judge reads afrl's teacher from the recipe's grade reward, as a curriculum does.
func (c *exportTeacherCommand) judge(w *workshop) (teachingJudge, error) {
	t := teachingJudge{form: c.traceForm()}
	if c.Method != "afrl" || c.Recipe == "" {
		model, err := w.model("model", c.Model)
		t.juror = judge.Sole(model)
		return t, err
	}
	g, err := gradeOf(w, c.Model)
	if err != nil {
		return t, err
	}
	if len(g.Models) > 1 {
		return t, usagef("a teacher is one model, and the reward has a panel; choose with --model")
	}
	t.juror, t.form.Labels, t.guideline = g.Jurors[0], g.Labels, g.Guideline
	return t, nil
}

func (c *exportTeacherCommand) load() (*eval.Set, error) {
	reading, err := c.Reading.options(false)
	if err != nil {
		return nil, err
	}
	return c.loadLabelled(c.Data, eval.LoadOptions{Reading: reading, Unlabelled: c.Method == "rag-match"})
}

func (c *exportTeacherCommand) plan(ctx context.Context, set *eval.Set, t teachingJudge, grounding *teacher.Grounding) (*teacher.Plan, error) {
	switch c.Method {
	case "writing-zero":
		critic, err := pairwise.NewCritic(cmp.Or(c.Rubric, "creative_writing"))
		if err != nil {
			return nil, err
		}
		return teacher.Critiques(set, critic)
	case "proxy-grm":
		return teacher.Rubrics(set)
	case "rag-match":
		return teacher.Phases(set, grounding)
	}
	return teacher.Traces(ctx, set, t.form, t.guideline)
}

// ground gives rag-match its student and its searcher.
func (c *exportTeacherCommand) ground(ctx context.Context, w *workshop, g *teacher.Grounding) (err error) {
	if c.Student != "" {
		model, err := w.model("student", c.Student)
		if err != nil {
			return err
		}
		g.Student = new(judge.Sole(model))
	}
	g.Searcher, err = c.searcher(ctx, w)
	return err
}

type teachingReport struct{ *teacher.Report }

func (r teachingReport) String() string {
	rows, notes := [][]string{{"file", "rows"}}, slices.Clone(r.Notes)
	var empty []string
	for _, file := range slices.Sorted(maps.Keys(r.Rows)) {
		if rows = append(rows, []string{file, prose.Number(r.Rows[file])}); r.Rows[file] == 0 {
			empty = append(empty, file)
		}
	}
	if len(empty) > 0 {
		notes = append(notes, fmt.Sprint("a trainer cannot load an empty file: ", strings.Join(empty, ", ")))
	}
	return joinParagraphs(aligned(rows), countTable("left out", countRows("", r.LeftOut)),
		listFailures("Missing; run again to retry", r.Missing), listFailures("Rejected rows", r.Rejected), listNotes(notes))
}
