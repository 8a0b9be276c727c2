package spreadsheet

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/reward"
)

// A sheet holds the cells that are not empty.
type sheet struct {
	cells map[cell]value
	// last has the last row and the last column in use, if only by a style.
	last cell
}

// maxMerging bounds the cells that are visited on behalf of a sheet's merged ranges.
const maxMerging = 16_000_000

// A sheetReader builds a sheet from its XML.
type sheetReader struct {
	*workbook
	sheet   sheet
	merging int

	// Of the cell being read.
	at              cell
	storage, stored string
	style           int
	formula, valued bool
	inline          richText
}

func (r *sheetReader) visit(e element) error {
	r.inline.visit(e)
	switch {
	case e.name == "row" && !e.end:
		if r.at = (cell{row: r.at.row + 1}); e.index("r") > 0 {
			r.at.row = min(e.index("r"), maxRow+1)
		}
	case e.name == "c" && !e.end:
		r.storage, r.style, r.stored, r.formula, r.valued = e.attr("t"), e.index("s"), "", false, false
		if r.at.column++; e.attr("r") != "" {
			r.at, _ = parseCell(e.attr("r"))
		}
		if !everything.has(r.at) {
			return fmt.Errorf("a cell lies outside the sheet, at %q", reward.Excerpt(e.attr("r")))
		}
		r.use(r.at)
	case e.name == "f":
		r.formula = true
	case e.name == "v":
		r.stored, r.valued = e.text, true
	case e.name == "c":
		v, err := r.value()
		if err != nil {
			return fmt.Errorf("cell %v: %w", r.at, err)
		} else if v.kind != empty {
			r.sheet.cells[r.at] = v
		}
	case e.name == "mergeCell" && !e.end:
		return r.merge(e.attr("ref"))
	}
	return nil
}

func (r *sheetReader) use(c cell) {
	r.sheet.last = cell{max(r.sheet.last.row, c.row), max(r.sheet.last.column, c.column)}
}

func (r *sheetReader) value() (value, error) {
	inline, trimmed := r.inline.take(), strings.TrimSpace(r.stored)
	switch {
	case r.storage == "inlineStr":
		return value{kind: text, text: inline}, nil
	case r.valued && (r.storage == "str" || r.storage == "e"):
		return value{kind: text, text: r.stored}, nil
	case trimmed == "" && r.formula:
		return value{kind: uncalculated}, nil
	case trimmed == "":
		return value{}, nil
	case r.storage == "d":
		return isoValue(trimmed), nil
	}
	x, err := strconv.ParseFloat(trimmed, 64)
	switch {
	case err != nil || math.IsNaN(x):
		return value{}, fmt.Errorf("%q is no number", reward.Excerpt(trimmed))
	case r.storage == "s" && (x < 0 || x >= float64(len(r.strings))):
		return value{}, fmt.Errorf("there is no shared string %g", x)
	case r.storage == "s":
		return value{kind: text, text: r.strings[int(x)]}, nil
	case r.storage == "b":
		return value{kind: boolean, number: x}, nil
	case r.style < len(r.formats):
		return serial(x, r.formats[r.style], r.since1904), nil
	}
	return value{kind: number, number: x}, nil
}

// merge empties all but the first cell of a merged range, since the rest are hidden.
func (r *sheetReader) merge(ref string) error {
	b, ok := parseBlock(ref)
	if !ok || !everything.has(b.to) {
		return fmt.Errorf("%q is no range to merge", reward.Excerpt(ref))
	}
	r.use(b.to)
	cells := r.sheet.cells
	if r.merging += int(min(b.size(), int64(len(cells)))); r.merging > maxMerging {
		return errors.New("it has too many merged cells")
	}
	if b.size() > int64(len(cells)) {
		maps.DeleteFunc(cells, func(c cell, _ value) bool { return c != b.from && b.has(c) })
		return nil
	}
	for row := b.from.row; row <= b.to.row; row++ {
		for column := b.from.column; column <= b.to.column; column++ {
			if c := (cell{row, column}); c != b.from {
				delete(cells, c)
			}
		}
	}
	return nil
}
