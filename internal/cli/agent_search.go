package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/slots"
)

// agentFlags are shared by the commands that set a searching agent to a file of questions.
type agentFlags struct {
	Questions string `arg:"" reads:"-" help:"Rows with a question, in any format that \"assay score\" reads; - is standard input."`
	rowsFlags
	searchFlags
	turnsFlag
	maxTokensFlag
	modelFlag
	workshopFlags

	Reading itemFlags `embed:"" group:"Reading the input:"`
}

const (
	// maxQuestion is in bytes.
	maxQuestion = 16 << 10
	// questionsAtOnce bounds the conversations in memory.
	questionsAtOnce = 256
)

func (f *agentFlags) checkFlags() error {
	return f.checkRows(filesOf(f.Search, f.Questions, f.Recipe)...)
}

// jurors returns some votes of each model that a flag names.
func (f *agentFlags) jurors(w *workshop, flag string, votes int, names ...string) ([]judge.Juror, error) {
	if slices.Equal(names, []string{f.Model}) {
		flag = "model"
	}
	if _, err := w.models(flag, names); err != nil {
		return nil, err
	}
	panel := judge.Panel{Models: names, Votes: votes, MaxTokens: f.MaxTokens}
	return panel.Jurors(reward.Env{Model: func(name string) (*llm.Model, error) { return w.model(flag, name) }})
}

func checkQuestion(g *assay.Group) error {
	switch question := reward.Query(g); {
	case question == "":
		return errors.New("it has no question; name the column with --map prompt=COLUMN")
	case len(question) > maxQuestion:
		return fmt.Errorf("its question has %s, over the limit of 16 KiB", prose.Count(len(question), "byte"))
	}
	return nil
}

// work calls each for a batch of questions at once, then what those calls
// returned in the file's order, and then writes the groups that are ready. It ends with the summary.
func (f *agentFlags) work(ctx context.Context, w *workshop, title string, summary agentSummary,
	each func(context.Context, seek.Options, *assay.Group) (keep func(), _ error), ready func(last bool) ([]*assay.Group, error),
) error {
	model, err := w.model("model", f.Model)
	if err != nil {
		return err
	}
	opts, err := f.Reading.options(false)
	if err != nil {
		return err
	}
	opts.Adapter = dataset.Unanswered{"documents"}
	report := summary.shared()
	questions, err := readItems(f.Questions, opts, checkQuestion, &report.Rejected)
	if err != nil {
		return err
	}
	report.Questions = len(questions)
	for i, g := range questions {
		g.ID = cmp.Or(g.ID, fmt.Sprint(i+1))
	}
	out, err := f.createRows(f.Quiet)
	if err != nil {
		return err
	}
	defer out.discard()
	err = w.run(ctx, func() error {
		searcher, err := f.searcher(ctx, w)
		if err != nil {
			return err
		}
		o := seek.Options{Model: model, Searcher: searcher, TopK: f.TopK, Turns: f.Turns, MaxTokens: f.MaxTokens, Cite: true}
		step, left := w.stage(title, len(questions)), len(questions)
		return slots.Batches(ctx, questions, questionsAtOnce, func(ctx context.Context, g *assay.Group) (func(), error) {
			defer step()
			return each(ctx, o, g)
		}, func(_ *assay.Group, keep func()) error {
			keep()
			left--
			groups, err := ready(left == 0)
			if err != nil {
				return err
			}
			return writeJSONLines(out, groups)
		})
	})
	if err != nil {
		return err
	}
	return out.deliver(summary, len(report.Rejected)+len(report.Missing) > 0)
}

// An agentSummary embeds an agentReport.
type agentSummary interface {
	fmt.Stringer
	shared() *agentReport
}

// An agentReport is what the commands' summaries share.
type agentReport struct {
	Questions int      `json:"questions"`
	Missing   failures `json:"missing,omitempty"`
	Rejected  failures `json:"rejected,omitempty"`
}

func (r *agentReport) shared() *agentReport { return r }

// fail notes a failed call, unless failure is "".
func (r *agentReport) fail(question, failure string) {
	r.Missing.addCall("question "+question, failure)
}

func (r *agentReport) losses() string {
	return listFailures("Failed calls", r.Missing) + listFailures("Rejected rows", r.Rejected)
}
