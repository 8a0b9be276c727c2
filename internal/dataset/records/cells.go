package records

import (
	"fmt"
	"strings"

	"github.com/assay/assay"
)

// maxColumns is Excel's limit. It bounds the memory for a row of separators.
const maxColumns = 1 << 14

// A cellReader cuts delimited text into rows of cells. Unlike encoding/csv it
// bounds a row's size, and finds the next row after a quote is left open.
type cellReader struct {
	*cursor
	opts      Options
	separator byte
	spaced    bool // a space follows each separator
	spans     []span
}

// A span is where a cell's text lies in its row.
type span struct {
	start, end int
	quoted     bool
}

// next returns the next row that is not blank, or nil at the end.
func (r *cellReader) next() (cells []string, line int, err error) {
	for r.skipBlankLines(); r.at(0) != eof; r.skipBlankLines() {
		line = r.begin()
		if cells, err = r.readRow(line); err != nil || !blank(cells) {
			return cells, line, err
		}
	}
	return nil, 0, nil
}

func blank(cells []string) bool {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			return false
		}
	}
	return true
}

// readRow reads up to the newline that ends a row.
func (r *cellReader) readRow(line int) ([]string, error) {
	r.spans = r.spans[:0]
	for {
		cell, ok := r.skipCell()
		if !ok {
			r.backTo(cell.start)
			r.skipLine()
			if r.size() <= r.limit {
				return nil, &assay.RowError{Line: line, Cause: "unclosed quote", Detail: fmt.Sprintf(
					`cell %d opens a quote that does not close at its end; close it, and write a quote inside a cell as ""`, len(r.spans)+1)}
			}
		}
		if len(r.spans) <= maxColumns {
			r.spans = append(r.spans, cell)
		}
		if r.at(0) != int(r.separator) {
			break
		}
		if r.pos++; r.spaced && r.at(0) == ' ' {
			r.pos++
		}
	}
	text, fits := r.row()
	if !fits {
		return nil, r.opts.tooLarge(line, r.lineNow())
	}
	cells := make([]string, len(r.spans))
	for i, s := range r.spans {
		if cells[i] = text[s.start:s.end]; s.quoted {
			cells[i] = strings.ReplaceAll(cells[i], `""`, `"`)
		}
	}
	return cells, checkUTF8(line, text)
}

// skipCell moves to the separator or newline after a cell. It reports false
// if the cell's quotes are wrong.
func (r *cellReader) skipCell() (span, bool) {
	start := r.size()
	if r.at(0) == '"' {
		closed := r.skipQuoted()
		cell := span{start + 1, r.size() - 1, true}
		if i := r.past(0, " "); closed && (r.at(i) == eof || r.at(i) == '\n' || r.at(i) == int(r.separator)) {
			r.pos += i
			return cell, true
		}
		// TSV is often written with no quoting, and text may start with a quotation.
		if r.separator != '\t' || !closed || r.size() > r.limit || strings.ContainsAny(string(r.buf[r.start+start:r.pos]), "\t\n") {
			return span{start: start}, false
		}
	}
	r.skipTo(r.separator, '\n')
	return span{start, r.size(), false}, true
}

// skipQuoted moves from an opening quote past the closing one, if there is one.
func (r *cellReader) skipQuoted() bool {
	for r.pos++; r.skipTo('"', '"') != eof; r.pos++ {
		if r.pos++; r.at(0) != '"' {
			return true
		}
	}
	return false
}
