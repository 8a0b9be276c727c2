package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/prose"
)

type selectCommand struct {
	Input  []string `arg:"" help:"Rollouts, with labels or without; - is standard input."`
	Recipe string   `short:"r" required:"" placeholder:"FILE|NAME" help:"A recipe file, or a name from \"assay recipes\"."`
	Method string   `placeholder:"score|knockout" help:"How to find the best (default: knockout for a pairwise judge, otherwise score)."`
	N      int      `short:"n" name:"best-of" placeholder:"N" help:"Choose among the first N responses of each group (default: all)."`
	Output string   `short:"o" placeholder:"FILE" help:"Write the picks here as JSON Lines; - is standard output, even on a terminal."`
	JSON   bool     `help:"Print the summary as JSON, in place of the picks."`
	labelledFlags
}

func (*selectCommand) Help() string {
	return `Picks go to standard output when it is piped. A terminal gets only the summary, which sets them beside first, random, majority and oracle picks where there are labels. Exit codes are those of "assay score".

Examples:

  assay select rollouts.jsonl --recipe rm.yaml -o best.jsonl
  assay select cases.jsonl -r pairwise -n 8 --json`
}

func (c *selectCommand) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	out, err := createOutput(cmp.Or(c.Output, standardStream))
	if err != nil {
		return err
	}
	defer out.discard()
	return interruptible(ctx, func() error {
		s := &labelledSession{labelledFlags: &c.labelledFlags, files: c.Input}
		defer s.close()
		if err := s.open(ctx, []string{c.Recipe}, eval.LoadOptions{Unlabelled: true}); err != nil {
			return err
		}
		var selection *eval.Selection
		if err := s.watch(ctx, func() (err error) {
			selection, err = s.judges[0].Select(ctx, s.set, eval.SelectOptions{Method: eval.Method(c.Method), N: c.N})
			return err
		}); err != nil {
			return err
		}
		selection.Recipe = c.Recipe
		return c.deliver(selection, out)
	})
}

func (c *selectCommand) check() error {
	switch {
	case !slices.Contains([]eval.Method{"", eval.ByScore, eval.ByKnockout}, eval.Method(c.Method)):
		return usagef("--method %s: want score or knockout", c.Method)
	case c.N < 0:
		return usagef("--best-of is %d; give 1 or more", c.N)
	case c.JSON && c.Output == standardStream:
		return usagef("--json takes standard output; give -o a file")
	}
	for _, input := range c.Input {
		if err := (&scoreCommand{Input: input, Recipe: c.Recipe, Output: c.Output}).checkOutput(); err != nil {
			return err
		}
	}
	return nil
}

func (c *selectCommand) deliver(s *eval.Selection, out *output) error {
	atTerminal := isTerminal(os.Stdout) && c.Output != standardStream
	written := c.Output != "" || !atTerminal && !c.JSON
	if written {
		w := bufio.NewWriter(out)
		for _, pick := range s.Picks {
			if err := writeJSONLine(w, pick); err != nil {
				return err
			}
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if err := out.commit(); err != nil {
		return err
	}
	switch {
	case c.JSON:
		if err := writeJSONLine(os.Stdout, s); err != nil {
			return err
		}
	case !written:
		fmt.Print(selectSummary(s), "\nAdd -o FILE, or a pipe, for the picks.\n")
	case atTerminal:
		fmt.Print(selectSummary(s))
	default:
		fmt.Fprint(os.Stderr, selectSummary(s))
	}
	if !s.Complete() {
		return errIncomplete
	}
	return nil
}

func selectSummary(s *eval.Selection) string {
	headline := fmt.Sprintf("Picked the best of %s by %s%s\n", prose.Count(s.Groups, "group"), s.Method, assistedLabel(s.ReferenceAssisted))
	figures := figureLine("left to chance", "%s with a tie for the top score", prose.Count(s.Draws, "group"))
	if s.Method == eval.ByKnockout {
		figures = figureLine("comparisons", "%s, of which a coin settled %s", prose.Number(s.Comparisons), prose.Number(s.Draws))
	}
	var table string
	if s.Rate != nil {
		rows := [][]string{{"pick", "groups", "mean label", "95% interval"}}
		for _, c := range append([]eval.Category{{Name: string(s.Method), Rate: *s.Rate}}, s.Baselines...) {
			rows = append(rows, []string{c.Name, prose.Number(c.N), fmt.Sprintf("%.3f", c.Accuracy), fmt.Sprintf("%.3f to %.3f", c.Interval.Low, c.Interval.High)})
		}
		stages := make([]string, len(s.Curve))
		for i, stage := range s.Curve {
			stages[i] = fmt.Sprintf("%.3f of %d", stage.Accuracy, stage.Candidates)
		}
		table, figures = aligned(rows), figureLine("best", "%s", strings.Join(stages, ", "))+figures
	}
	return joinParagraphs(headline, table, figures+costLine(s.Cost),
		listFailures("Missing scores", s.Failures)+listFailures("Rejected rows", s.Rejected), listNotes(s.Notes))
}
