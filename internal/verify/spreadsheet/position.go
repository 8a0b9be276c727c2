package spreadsheet

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/reward"
)

// The size of an Excel sheet, and the most ranges in an answer.
const (
	maxRow    = 1 << 20
	maxColumn = 1 << 14
	maxRanges = 256
)

// A cell is a place in a sheet, counted from 1. A part that is 0 was left open, as in A:C.
type cell struct{ row, column int }

func (c cell) String() string {
	letters := ""
	for n := c.column; n > 0; n = (n - 1) / 26 {
		letters = string(rune('A'+(n-1)%26)) + letters
	}
	return letters + strconv.Itoa(c.row)
}

// compare orders cells as they are read, row by row.
func (c cell) compare(d cell) int { return cmp.Or(c.row-d.row, c.column-d.column) }

// parseCell reads B2, $b$2, B or 2.
func parseCell(s string) (c cell, ok bool) {
	for _, r := range strings.ToUpper(s) {
		switch {
		case r == '$':
		case 'A' <= r && r <= 'Z' && c.row == 0:
			c.column = c.column*26 + int(r-'A') + 1
		case '1' <= r && r <= '9', r == '0' && c.row > 0:
			c.row = c.row*10 + int(r-'0')
		default:
			return cell{}, false
		}
		if c.row > maxRow || c.column > maxColumn {
			return cell{}, false
		}
	}
	return c, c != cell{}
}

// A block is a rectangle of cells. Only its far corner may be open.
type block struct{ from, to cell }

var everything = block{cell{1, 1}, cell{maxRow, maxColumn}}

func (b block) has(c cell) bool {
	return b.from.row <= c.row && c.row <= b.to.row && b.from.column <= c.column && c.column <= b.to.column
}

func (b block) size() int64 {
	return int64(b.to.row-b.from.row+1) * int64(b.to.column-b.from.column+1)
}

// closed ends an open block at a sheet's last row or column.
func (b block) closed(last cell) block {
	b.to = cell{cmp.Or(b.to.row, max(last.row, b.from.row)), cmp.Or(b.to.column, max(last.column, b.from.column))}
	return b
}

// parseBlock reads B2, B2:C9, B:C, B2:C or 2:9.
func parseBlock(s string) (block, bool) {
	first, second, isRange := strings.Cut(s, ":")
	from, ok := parseCell(unquote(first))
	if !isRange {
		return block{from, from}, everything.has(from)
	}
	to, alsoOK := parseCell(unquote(second))
	if from = (cell{max(from.row, 1), max(from.column, 1)}); 0 < to.row && to.row < from.row {
		from.row, to.row = to.row, from.row
	}
	if 0 < to.column && to.column < from.column {
		from.column, to.column = to.column, from.column
	}
	return block{from, to}, ok && alsoOK
}

func unquote(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r == '\'' || r == '"' || unicode.IsSpace(r) })
}

// An area is a block of a sheet, whose name may be "".
type area struct {
	sheet string
	block
}

// parsePosition reads a list such as "'Q1, east'!A1:B9,D2". The benchmark's quotes do not always pair up.
func parsePosition(position string) (areas []area, err error) {
	if strings.Count(position, ",") >= maxRanges {
		return nil, fmt.Errorf("answer_position has over %d ranges", maxRanges)
	}
	part := ""
	for piece := range strings.SplitSeq(position, ",") {
		part += piece
		bang := strings.LastIndexByte(part, '!')
		b, ok := parseBlock(part[bang+1:])
		start := strings.TrimSpace(part)
		switch {
		case bang < 0 && strings.HasPrefix(start, "'") && (!ok || strings.Count(start, "'") == 1 && !strings.Contains(start, ":")):
			part += "," // It is in a sheet's name.
		case ok:
			areas, part = append(areas, area{strings.ReplaceAll(unquote(part[:max(bang, 0)]), "''", "'"), b}), ""
		case start != "":
			return nil, badRange(part)
		}
	}
	if strings.TrimSpace(part) != "" || areas == nil {
		return nil, badRange(position)
	}
	return areas, nil
}

func badRange(s string) error {
	return fmt.Errorf("answer_position has %q; want ranges such as B2, A:C or 'Sheet 1'!A1:D9, between commas", reward.Excerpt(s))
}
