package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/rubric/review"
)

type rubricReviewCommand struct {
	Propose reviewProposeCommand `cmd:"" default:"withargs" help:"Cluster a judge's misses by cause, and write edits for you to decide on."`
	Check   reviewCheckCommand   `cmd:"" help:"Make the edits that you chose, and keep them if they help and nothing regresses."`
	Replay  reviewReplayCommand  `cmd:"" help:"Make the same rubric again from the decisions, without a model."`
}

func (*rubricReviewCommand) Help() string {
	return `The word "propose" may be left out.

Example:

  assay rubric review medical.jsonl -r pairwise -o review
  $EDITOR review/decisions.txt
  assay rubric review check medical.jsonl --regression general.jsonl -r pairwise -o review
  assay rubric review replay review`
}

// reviewFlags are shared by the steps of a review that run the judge.
type reviewFlags struct {
	Data   []string `arg:"" sep:"none" reads:"-" help:"Labelled files of one form, as \"assay eval\" reads them; - is standard input."`
	Output string   `short:"o" required:"" placeholder:"DIR" help:"The review's folder."`
	labelFlags
	seedFlag
	jsonFlag
	scoringFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

// A reviewSession is a recipe's judge, and the data that has been read for it.
type reviewSession struct {
	*reviewFlags
	judge    steeredJudge
	reviewer review.Reviewer
	reading  dataset.Options
	rejected []assay.Failure
}

func (f *reviewFlags) session(w *workshop) (*reviewSession, error) {
	if f.Output == standardStream {
		return nil, usagef("-o -: want a folder, for the review")
	}
	e, judge, err := w.steeredEngine(nil, false)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	s := &reviewSession{reviewFlags: f, judge: judge}
	s.reviewer = review.Reviewer{Judge: judge.refinable(w), Judging: eval.Options{Seed: int64(f.Seed)}, Stage: w.stage}
	s.reading, err = f.Reading.optionsFor(e)
	return s, err
}

func (s *reviewSession) load(files []string) (*eval.Set, error) {
	set, err := s.loadLabelled(files, eval.LoadOptions{Reading: s.reading})
	if err != nil {
		return nil, err
	}
	if err := s.reviewer.Judge.Suits(set); err != nil {
		return nil, usagef("%s: %w", strings.Join(files, ", "), err)
	}
	printNotes(set.Notes...)
	fmt.Fprint(os.Stderr, listFailures("Rejected rows", set.Rejected))
	s.rejected = append(s.rejected, set.Rejected...)
	return set, nil
}
