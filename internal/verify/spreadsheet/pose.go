package spreadsheet

import (
	"context"
	_ "embed" // for the brief
	"fmt"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

//go:embed brief.txt
var brief string

// How much of the input a brief shows.
const (
	previewRows    = 5
	previewColumns = 20
)

// Pose implements [reward.Poser]. The agent gets the first test case's input,
// and is told the task's type, the answer's range and the first rows.
func (s *Settings) Pose(ctx context.Context, g *assay.Group) (text string, files map[string]string, err error) {
	t, err := s.built.readTask(g)
	if err != nil {
		return "", nil, err
	}
	for _, c := range t.cases {
		if err := s.built.guardGold(ctx, c); err != nil {
			return "", nil, err
		}
	}
	if err := s.built.needLibrary(ctx); err != nil {
		return "", nil, err
	}
	var facts strings.Builder
	if kind := column(g, "instruction_type"); kind != "" {
		fmt.Fprintf(&facts, "Type of task: %s\n", kind)
	}
	fmt.Fprintf(&facts, "Cells that are checked: %s\n", t.position)
	if t.sheet != "" {
		fmt.Fprintf(&facts, "Sheet of the answer: %s\n", t.sheet)
	}
	input := t.cases[0].input
	if err := preview(&facts, input); err != nil {
		return "", nil, reward.BadReference("the input workbook: %v", err)
	}
	return facts.String() + "\n" + strings.TrimSpace(brief), map[string]string{inputName: input}, nil
}

// preview lists a workbook's sheets, and the first rows of the active one.
func preview(b *strings.Builder, data string) error {
	w, err := openWorkbook(data)
	if err != nil {
		return err
	}
	active, err := w.sheet(w.active)
	if err != nil {
		return err
	}
	fmt.Fprintf(b, "Sheets of %s: %s\n", inputName, prose.Shorten(fmt.Sprintf("%q", w.names), 1000))
	fmt.Fprintf(b, "%q fills A1:%v, and starts:\n", w.active, active.last)
	for row := 1; row <= min(active.last.row, previewRows); row++ {
		var shown []string
		for column := 1; column <= min(active.last.column, previewColumns); column++ {
			shown = append(shown, active.cells[cell{row, column}].String())
		}
		if active.last.column > previewColumns {
			shown = append(shown, "…")
		}
		fmt.Fprintf(b, "%d: %s\n", row, strings.Join(shown, " | "))
	}
	return nil
}
