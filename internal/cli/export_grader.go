package cli

import (
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export/grader"
	"github.com/assay/assay/internal/judge/pointwise"
)

// graderExportFlags are shared by the exports that put a recipe's grade reward to work.
type graderExportFlags struct {
	Data []string `arg:"" sep:"none" reads:"-" help:"Labelled files of one form, as \"assay eval\" reads them; - is standard input."`
	labelFlags
	modelFlag
	scoringFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

// A graderReport is what both exports report.
type graderReport struct {
	Rows int `json:"rows"`
	grader.Omissions
	Rejected []assay.Failure `json:"rejected,omitempty"`
	Notes    []string        `json:"notes,omitempty"`
}

func (r *graderReport) incomplete() bool { return len(r.Missing)+len(r.Rejected) > 0 }

func (r *graderReport) details() string {
	return joinParagraphs(countTable("responses left out", countRows("", r.LeftOut)), listFailures("Failed calls", r.Missing)+listFailures("Rejected rows", r.Rejected), listNotes(r.Notes))
}

// gradeOf returns the judge of the recipe's one grade reward, on a model if that is not "".
func gradeOf(w *workshop, model string) (*pointwise.BuiltGrade, error) {
	var g *pointwise.BuiltGrade
	e, err := buildSole(w, "grade", "try {rewards: {relevant: {type: grade}}}", func(s *pointwise.Grade) {
		if s.Built = func(built *pointwise.BuiltGrade) { g = built }; model != "" {
			s.Models = []string{model}
		}
	})
	if err != nil {
		return nil, err
	}
	defer e.Close() // The models are the workshop's, and outlive it.
	return g, nil
}

// load returns the recipe's judge, and the items for it to grade.
func (f *graderExportFlags) load(w *workshop, r *graderReport) (*pointwise.BuiltGrade, []grader.Item, error) {
	if f.Recipe == "" {
		return nil, nil, usagef("give --recipe, with one reward of type grade, such as {rewards: {relevant: {type: grade}}}")
	}
	g, err := gradeOf(w, f.Model)
	if err != nil {
		return nil, nil, err
	}
	reading, err := f.Reading.options(false)
	if err != nil {
		return nil, nil, err
	}
	set, err := f.loadLabelled(f.Data, eval.LoadOptions{Reading: reading, Unlabelled: true})
	if err != nil {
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
