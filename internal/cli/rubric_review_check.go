package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/review"
)

type reviewCheckCommand struct {
	Regression []string `required:"" placeholder:"FILE" sep:"none" reads:"-" help:"Labelled data from outside the domain, on which accuracy must not fall. Repeat it for more."`
	reviewFlags
}

func (*reviewCheckCommand) Help() string {
	return `It reads decisions.txt in the folder, and writes rubric.txt, rubric.diff and check.json. The exit code is 4 if the edits were not kept: the domain did not rise, or the regression set fell.

Example:

  assay rubric review check medical.jsonl --regression general.jsonl -r pairwise -o review`
}

func (c *reviewCheckCommand) Run(ctx context.Context, w *workshop) error {
	for _, file := range c.Regression {
		if slices.ContainsFunc(c.Data, func(data string) bool { return data == file || sameFile(data, file) }) {
			return usagef("--regression %s: it is the domain's data too; give data from outside the domain", file)
		}
	}
	folder := reviewFolder(c.Output)
	s, err := c.session(w)
	if err != nil {
		return err
	}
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
	if err := w.run(ctx, func() (err error) {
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
	err = conclude(os.Stdout, described{check, checkSummary(check, folder)}, c.JSON, check.Verdict == review.Incomplete || len(s.rejected) > 0)
	if (err == nil || errors.Is(err, errIncomplete)) && (check.Verdict == review.NoGain || check.Verdict == review.Regressed) {
		return finding("the edits were not kept")
	}
	return err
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
