package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric/review"
)

type reviewProposeCommand struct {
	reviewFlags
	modelFlag
}

func (*reviewProposeCommand) Help() string {
	return `The recipe needs one reward of type pairwise or grade. If it is interrupted, run it again: no answered call is repeated.

Example:

  assay rubric review medical.jsonl -r pairwise -o review`
}

func (c *reviewProposeCommand) Run(ctx context.Context, w *workshop) error {
	folder := reviewFolder(c.Output)
	s, err := c.session(w)
	if err != nil {
		return err
	}
	model, err := s.judge.editor(w, c.Model)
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
	if err := w.run(ctx, func() (err error) {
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
	return conclude(os.Stdout, described{p, proposalSummary(p, folder)}, c.JSON, len(p.Missing)+len(s.rejected) > 0)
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
	if len(p.Missing) > 0 {
		b.WriteString("\n" + listFailures("Missing", p.Missing))
	}
	if p.Edits() == 0 {
		return b.String() + fmt.Sprintf("\nNo edit is proposed. You may write your own in %s.\n", folder.shown(reviewDecisions))
	}
	return b.String() + fmt.Sprintf("\nDecide on %s in %s, then run `assay rubric review check`.\n", prose.Count(p.Edits(), "edit"), folder.shown(reviewDecisions))
}
