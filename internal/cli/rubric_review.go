package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/refine"
	"github.com/assay/assay/internal/rubric/review"
	"github.com/assay/assay/internal/settings"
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

// The files in a review's folder.
const (
	reviewStart     = "start.txt"
	reviewDecisions = "decisions.txt"
	reviewResult    = "rubric.txt"
	reviewDiff      = "rubric.diff"
	reviewLog       = "check.json"
)

// reviewFlags are shared by the steps of a review that run the judge.
type reviewFlags struct {
	Data   []string `arg:"" help:"The domain's labelled data, as for \"assay eval\"."`
	Output string   `short:"o" required:"" placeholder:"DIR" help:"The review's folder."`
	Form   string   `placeholder:"FORM" help:"Read the data in this form, as for \"assay eval\"."`
	Labels string   `placeholder:"COLUMN" help:"The column that labels each response (default: expected)."`
	Seed   int64    `placeholder:"N" help:"Shuffle the responses another way."`
	JSON   bool     `help:"Print the report as JSON, in place of the summary."`
	workshopFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

// A reviewSession is a recipe's judge, and the data that has been read for it.
type reviewSession struct {
	*reviewFlags
	w        *workshop
	judge    steeredJudge
	reviewer review.Reviewer
	reading  dataset.Options
	rejected []eval.Failure
}

func (f *reviewFlags) session(ctx context.Context, work func(*reviewSession) error) error {
	return interruptible(ctx, func() error {
		w, err := f.open()
		defer w.close()
		if err != nil {
			return err
		}
		e, judge, err := w.steeredEngine(nil, false)
		if err != nil {
			return err
		}
		s := &reviewSession{reviewFlags: f, w: w, judge: judge}
		s.reading, err = f.Reading.optionsFor(e)
		if e.Close(); err != nil {
			return err
		}
		open := func(r *rubric.Rubric, explain bool) (*engine.Engine, error) {
			e, _, err := w.steeredEngine(r, explain)
			return e, err
		}
		s.reviewer = review.Reviewer{
			Judge:   refine.Judge{Open: open, Reward: judge.reward, Start: judge.rubric, Labels: judge.labels},
			Judging: eval.Options{Seed: f.Seed}, Stage: w.stage,
		}
		if err := work(s); err != nil || len(s.rejected) == 0 {
			return err
		}
		return errIncomplete
	})
}

func (s *reviewSession) load(files []string) (*eval.Set, error) {
	set, err := eval.Load(files, eval.LoadOptions{Reading: s.reading, Form: eval.Form(s.Form), Labels: s.Labels, Stdin: os.Stdin})
	if errors.Is(err, os.ErrNotExist) {
		return nil, usageError{err}
	} else if err != nil {
		return nil, err
	}
	if err := s.reviewer.Judge.Suits(set); err != nil {
		return nil, usagef("%s: %w", strings.Join(files, ", "), err)
	}
	for _, note := range set.Notes {
		fmt.Fprintln(os.Stderr, "Note:", prose.Printable(note))
	}
	fmt.Fprint(os.Stderr, listFailures("Rejected rows", set.Rejected))
	s.rejected = append(s.rejected, set.Rejected...)
	return set, nil
}

func (s *reviewSession) print(report any, summary string) error {
	if s.JSON {
		return writeJSONLine(os.Stdout, report)
	}
	_, err := fmt.Print(summary)
	return err
}

// A reviewFolder holds one review.
type reviewFolder string

func (f reviewFolder) path(name string) string { return filepath.Join(string(f), name) }

func (f reviewFolder) shown(name string) string { return prose.Printable(f.path(name)) }

func (f reviewFolder) read(name string) ([]byte, error) {
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 32*review.MaxFileBytes))
}

// write takes names and texts in turn, and writes them in that order.
func (f reviewFolder) write(files ...string) error {
	for file := range slices.Chunk(files, 2) {
		out, err := createOutput(f.path(file[0]))
		if err != nil {
			return err
		}
		if _, err = io.WriteString(out, file[1]); err == nil {
			err = out.commit()
		}
		if out.discard(); err != nil {
			return err
		}
	}
	return nil
}

// decide returns the folder's decisions, and what they make of a rubric.
func (f reviewFolder) decide(start *rubric.Rubric) (d *review.Decisions, edited *rubric.Rubric, err error) {
	data, err := f.read(reviewDecisions)
	if err != nil {
		return nil, nil, usagef("%w; `assay rubric review` writes it", err)
	}
	if d, err = review.ReadDecisions(data); err == nil {
		edited, err = d.Apply(start)
	}
	if err != nil {
		return nil, nil, usagef("%s: %w", f.path(reviewDecisions), err)
	}
	return d, edited, nil
}

type reviewProposeCommand struct{ reviewFlags }

func (*reviewProposeCommand) Help() string {
	return `The recipe needs one reward of type pairwise or grade. If it is interrupted, run it again: no answered call is repeated.

Example:

  assay rubric review medical.jsonl -r pairwise -o review`
}

func (c *reviewProposeCommand) Run(ctx context.Context) error {
	folder := reviewFolder(c.Output)
	return c.session(ctx, func(s *reviewSession) error {
		name := c.Model
		if len(s.judge.models) > 0 {
			name = cmp.Or(name, s.judge.models[0])
		}
		model, err := s.w.model("model", name)
		if err != nil {
			return err
		}
		set, err := s.load(c.Data)
		if err != nil {
			return err
		}
		if err := folder.vacant(); err != nil {
			return err
		}
		var p *review.Proposal
		if err := s.w.run(ctx, func() (err error) {
			s.reviewer.Model = model
			p, err = s.reviewer.Propose(ctx, set)
			return err
		}); err != nil {
			return err
		}
		// The file may have been opened in an editor while the models worked.
		if err := folder.vacant(); err != nil {
			return err
		}
		if err := folder.write(reviewStart, s.judge.rubric.String(), reviewDecisions, p.String()); err != nil {
			return err
		}
		if err := s.print(p, proposalSummary(p, folder)); err != nil || len(p.Failures) == 0 {
			return err
		}
		return errIncomplete
	})
}

// vacant makes the folder, and refuses one that holds a person's work.
func (f reviewFolder) vacant() error {
	data, err := f.read(reviewDecisions)
	if err == nil && !review.Untouched(data) {
		return usagef("%s has been edited, and would be lost; go on with `assay rubric review check`, or give another -o", f.path(reviewDecisions))
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return usagef("-o: %w", err)
	}
	return os.MkdirAll(string(f), 0o777)
}

func proposalSummary(p *review.Proposal, folder reviewFolder) string {
	var b strings.Builder
	fmt.Fprintf(&b, "With the rubric %s, the judge missed %s of %s.\n", p.Rubric, prose.Number(p.Misses), prose.Count(p.Cases, "case"))
	if len(p.Clusters) > 0 {
		b.WriteString("\nCases  Edits  Cause\n")
	}
	for _, c := range p.Clusters {
		b.WriteString(prose.Wrap(fmt.Sprintf("%5d  %5d  ", len(c.Misses), len(c.Edits)), c.Cause))
	}
	if len(p.Failures) > 0 {
		b.WriteString("\n" + prose.Wrap("Missing: ", prose.Shorten(strings.Join(p.Failures, "; "), 400)))
	}
	if p.Edits() == 0 {
		return b.String() + fmt.Sprintf("\nNo edit is proposed. You may write your own in %s.\n", folder.shown(reviewDecisions))
	}
	return b.String() + fmt.Sprintf("\nDecide on %s in %s, then run `assay rubric review check`.\n", prose.Count(p.Edits(), "edit"), folder.shown(reviewDecisions))
}

type reviewCheckCommand struct {
	Regression []string `required:"" placeholder:"FILE" sep:"none" help:"Labelled data from outside the domain, on which accuracy must not fall. Repeat it for more."`
	reviewFlags
}

func (*reviewCheckCommand) Help() string {
	return `It reads decisions.txt in the folder, and writes rubric.txt, rubric.diff and check.json. Exit codes are those of "assay score", and 4 if the edits were not kept: the domain did not rise, or the regression set fell.

Example:

  assay rubric review check medical.jsonl --regression general.jsonl -r pairwise -o review`
}

// A reviewFinding ends a review with the exit code of a finding.
type reviewFinding string

func (f reviewFinding) Error() string      { return string(f) }
func (reviewFinding) Is(target error) bool { return target == errFound }

func (c *reviewCheckCommand) Run(ctx context.Context) error {
	for _, file := range c.Regression {
		if slices.ContainsFunc(c.Data, func(data string) bool { return data == file || sameFile(data, file) }) {
			return usagef("--regression: %s is the domain's data too; give data from outside the domain", file)
		}
	}
	folder := reviewFolder(c.Output)
	return c.session(ctx, func(s *reviewSession) error {
		start := s.judge.rubric
		decisions, edited, err := folder.decide(start)
		if err != nil {
			return err
		}
		domain, err := s.load(c.Data)
		if err != nil {
			return err
		}
		regression, err := s.load(c.Regression)
		if err != nil {
			return err
		}
		if shared := domain.Shared(regression); len(shared) > 0 {
			return usagef("--regression: the domain's data has the prompt of %s, first at %s; keep each prompt in one of the two", prose.Count(len(shared), "row"), shared[0].Place())
		}
		var check *review.Check
		if err := s.w.run(ctx, func() (err error) {
			check, err = s.reviewer.Check(ctx, decisions, edited, domain, regression)
			return err
		}); err != nil {
			return err
		}
		result := start
		if check.Verdict == review.Kept {
			result = edited
		}
		var log bytes.Buffer
		if err := writeJSONLine(&log, check); err != nil {
			return err
		}
		if err := folder.write(reviewStart, start.String(), reviewResult, result.String(), reviewDiff, rubric.Diff(reviewResult, start, edited), reviewLog, log.String()); err != nil {
			return err
		}
		switch err := s.print(check, checkSummary(check, folder)); {
		case err != nil || check.Verdict == review.Kept || check.Verdict == review.Unchanged:
			return err
		case check.Verdict == review.Incomplete:
			return errIncomplete
		}
		return reviewFinding("the edits were not kept")
	})
}

func checkSummary(c *review.Check, folder reviewFolder) string {
	decided := map[string]int{}
	for _, e := range c.Decisions {
		decided[e.Decision]++
	}
	holds := "the rubric as it was, " + c.Parent
	if c.Verdict == review.Kept {
		holds = "the rubric " + c.Hash + ", whose parent is " + c.Parent
	}
	return fmt.Sprintf("Edits: %d accepted, %d rewritten, %d rejected\n", decided[review.Accept], decided[review.Rewrite], decided[review.Reject]) +
		changeSummary("The domain", c.Domain) + changeSummary("The regression set", c.Regression) + "\n" +
		map[string]string{
			review.Kept:       "Kept: the domain rose, and the regression set did not fall.",
			review.Unchanged:  "There is no edit to check.",
			review.NoGain:     "Not kept: the domain did not rise.",
			review.Regressed:  "Not kept: the regression set fell.",
			review.Incomplete: "Not kept yet: missing scores count as wrong above. Run it again to ask for them.",
		}[c.Verdict] + "\n" + folder.shown(reviewResult) + " holds " + holds + ".\n"
}

func changeSummary(title string, c *review.Change) string {
	if c == nil {
		return ""
	}
	text := fmt.Sprintf("\n%s, %s\n", title, prose.Count(c.N, c.Unit)) +
		figureLine("accuracy", "%s before, %s after", percentage(c.Before), percentage(c.After)) +
		figureLine("difference", "%+.1f points (%+.1f to %+.1f)", 100*(c.After-c.Before), 100*c.Interval.Low, 100*c.Interval.High)
	if n := len(c.Broken); n > 0 {
		text += figureLine("newly wrong", "%s: %s", prose.Count(n, "case"), prose.Shorten(strings.Join(c.Broken, ", "), 160))
	}
	return text + listFailures("Missing", c.Missing)
}

type reviewReplayCommand struct {
	Folder string `arg:"" help:"A review's folder."`
}

func (*reviewReplayCommand) Help() string {
	return `It applies decisions.txt to start.txt, and prints the rubric; the hash goes to standard error. It exits with 4 if that is not the hash in check.json.

Example:

  assay rubric review replay review > rubric.txt`
}

func (c *reviewReplayCommand) Run() error {
	folder := reviewFolder(c.Folder)
	text, err := folder.read(reviewStart)
	if err != nil {
		return usagef("%w; give a folder that `assay rubric review` wrote", err)
	}
	start := rubric.ParseGuideline(settings.Text(text))
	_, edited, err := folder.decide(start)
	if err != nil {
		return err
	}
	status := "It has not been checked."
	if log, err := folder.read(reviewLog); !errors.Is(err, os.ErrNotExist) {
		var check review.Check
		if err == nil {
			err = json.Unmarshal([]byte(settings.Text(log)), &check)
		}
		if err != nil {
			return usagef("%s: %w; `assay rubric review check` writes it afresh", folder.path(reviewLog), err)
		}
		if check.Hash != edited.Hash() {
			return reviewFinding(fmt.Sprintf("the decisions give the rubric %s, and the one that was checked is %s; check them again", edited.Hash(), prose.Printable(check.Hash)))
		}
		status = "It is the one that was checked, with the verdict " + prose.Printable(check.Verdict) + "."
	}
	fmt.Fprintf(os.Stderr, "The decisions give the rubric %s, from %s.\n%s\n", edited.Hash(), start.Hash(), status)
	_, err = fmt.Print(edited)
	return err
}
