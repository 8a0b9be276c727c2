package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/prose"
)

type selectCommand struct {
	Input []string `arg:"" sep:"none" reads:"-" help:"Rollouts, with labels or without; - is standard input."`
	recipeFlag
	Method string `placeholder:"METHOD" oneof:"score,knockout" help:"How to find the best. Without it, knockout for a pairwise judge, and otherwise score."`
	N      int    `short:"n" name:"best-of" placeholder:"N" range:"1.." help:"Choose among the first N responses of each group. Without it, among all."`
	rowsFlags
	labelledFlags
}

func (*selectCommand) Help() string {
	return `Each row is a pick. The summary sets them beside first, random, majority and oracle picks where there are labels.

Examples:

  assay select rollouts.jsonl --recipe rm.yaml -o best.jsonl
  assay select cases.jsonl -r pairwise -n 8 --json`
}

func (c *selectCommand) Run(ctx context.Context) error {
	go paceCollector(ctx, heldGarbage)
	out, err := c.createRows(c.Quiet)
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
		buffered := bufio.NewWriter(out)
		if err := cmp.Or(writeJSONLines(buffered, selection.Picks), buffered.Flush()); err != nil {
			return err
		}
		return out.deliver(described{selection, selectSummary(selection)}, !selection.Complete())
	})
}

func (c *selectCommand) checkFlags() error {
	return c.checkRows(slices.Concat(c.Input, []string{c.Recipe})...)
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
		listFailures("Missing scores", s.Missing)+listFailures("Rejected rows", s.Rejected), listNotes(s.Notes))
}
