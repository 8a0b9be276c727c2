package spreadsheet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// An answer is the part of a gold workbook that an output must match. It is never changed.
type answer []goldArea

type goldArea struct {
	area
	gold *sheet
}

// readAnswer finds the areas in a gold workbook. Those that name no sheet are
// on answerSheet, which may list several, or else on the first.
func readAnswer(data string, areas []area, answerSheet string) (a answer, err error) {
	w, err := openWorkbook(data)
	if err != nil {
		return nil, err
	}
	usual := strings.SplitN(answerSheet, ",", maxRanges)
	if _, whole := w.find(unquote(answerSheet)); whole {
		usual = []string{answerSheet}
	} else if unquote(answerSheet) == "" {
		usual = w.names[:1]
	}
	for _, part := range areas {
		sheets := usual
		if part.sheet != "" {
			sheets = []string{part.sheet}
		}
		for _, wanted := range sheets {
			name, ok := w.find(wanted)
			if !ok {
				name, ok = w.find(unquote(wanted))
			}
			if !ok {
				return nil, fmt.Errorf("it has no sheet %q, only %s", reward.Excerpt(wanted), reward.Excerpt(fmt.Sprintf("%q", w.names)))
			}
			gold, err := w.sheet(name)
			if err != nil {
				return nil, err
			}
			if a = append(a, goldArea{area{name, part.closed(gold.last)}, gold}); len(a) > maxRanges {
				return nil, fmt.Errorf("the answer has over %d ranges", maxRanges)
			}
		}
	}
	return a, nil
}

// calculated returns an error if the answer has a formula with no stored value,
// which an empty cell would match and the right value would not.
func (a answer) calculated() error {
	for _, part := range a {
		var unknown []cell
		for c, v := range part.gold.cells {
			if v.kind == uncalculated && part.has(c) {
				unknown = append(unknown, c)
			}
		}
		if len(unknown) > 0 {
			return fmt.Errorf("%s!%v is a formula with no stored value; save the workbook from Excel or LibreOffice, or write values",
				reward.Excerpt(part.sheet), slices.MinFunc(unknown, cell.compare))
		}
	}
	return nil
}

// examples is how many differences the evidence spells out.
const examples = 5

// check compares an output workbook with the answer. It visits only cells that
// hold something, so the size of a range costs nothing.
func (a answer) check(output string) (pass bool, evidence assay.Evidence) {
	unusable := func(err error) (bool, assay.Evidence) {
		return false, assay.Evidence{"reason": "the output cannot be compared: " + reward.Excerpt(err.Error())}
	}
	w, err := openWorkbook(output)
	if err != nil {
		return unusable(err)
	}
	var cells int64
	var mismatches int
	var differences []string
	for _, part := range a {
		got, err := w.sheet(part.sheet)
		if err != nil {
			return unusable(err)
		}
		wrong := part.differences(got)
		cells, mismatches = cells+part.size(), mismatches+len(wrong)
		for _, c := range wrong[:min(len(wrong), examples-len(differences))] {
			differences = append(differences, fmt.Sprintf("%s!%v is %v, and should be %v", part.sheet, c, got.cells[c], part.gold.cells[c]))
		}
	}
	evidence = assay.Evidence{"reason": "every cell matches", "cells": cells, "mismatches": mismatches}
	if mismatches > 0 {
		evidence["reason"], evidence["differences"] = "it differs in "+prose.Count(mismatches, "cell"), differences
	}
	return mismatches == 0, evidence
}

// differences returns the area's cells in which a sheet departs from gold, in order.
func (g goldArea) differences(got *sheet) (wrong []cell) {
	for c, want := range g.gold.cells {
		if g.has(c) && got.cells[c] != want && got.cells[c].normal() != want.normal() {
			wrong = append(wrong, c)
		}
	}
	for c, extra := range got.cells {
		if _, seen := g.gold.cells[c]; !seen && g.has(c) && extra.normal().kind != empty {
			wrong = append(wrong, c)
		}
	}
	slices.SortFunc(wrong, cell.compare)
	return wrong
}
