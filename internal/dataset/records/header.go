package records

import (
	"fmt"
	"strings"
)

const (
	separators = ",;\t|"
	// A header is looked for in this many rows and bytes from the top.
	headerSearchRows = 20
	sampleBytes      = 64 << 10
)

// A header is a row that may name a table's columns.
type header struct {
	cells     []string
	separator byte
	row       int // counting from 0, among rows that are not blank
	expected  int // how many different names the caller expects
	named     int // how many cells are not blank
}

// beats prefers the row with more expected names, and failing any, the fuller one.
func (h header) beats(other header) bool {
	if h.expected != other.expected {
		return h.expected > other.expected
	}
	// A title has one cell. Past that, an earlier row is likelier than a fuller one.
	return h.named > other.named && (h.row <= other.row || other.expected == 0 && other.named <= 1)
}

// findHeader returns the likeliest header in the start of a table, trying
// each of the candidates as separator.
func (s *Source) findHeader(sample []byte, candidates string) header {
	var best header
	for _, separator := range []byte(candidates) {
		r := cellReader{cursor: cursorOver(sample), separator: separator}
		for row := range headerSearchRows {
			cells, _, err := r.next()
			if cells == nil && err == nil {
				break
			}
			h := header{cells: cells, separator: separator, row: row}
			seen := map[string]bool{"": true}
			for _, cell := range cells {
				if name := columnName(cell); !seen[name] {
					seen[name] = true
					h.named++
					if s.opts.Expects(name) {
						h.expected++
					}
				}
			}
			if h.beats(best) {
				best = h
			}
		}
	}
	return best
}

// spaced reports whether the header was typed with a space after each separator.
func (h header) spaced() bool {
	for i, cell := range h.cells {
		if strings.HasPrefix(cell, " ") != (i > 0) {
			return false
		}
	}
	return true
}

// columnName strips a header cell of padding, and of quotes that padding hid.
func columnName(cell string) string { return strings.Trim(strings.TrimSpace(cell), `"`) }

// names returns a distinct name for each column up to the last that has one.
// A column with none is "#" and its position; repeats are "name#1", "name#2".
func (h header) names() []string {
	var names []string
	count := map[string]int{}
	for _, cell := range h.cells {
		names = append(names, columnName(cell))
		count[columnName(cell)]++
	}
	for names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	seen := map[string]int{}
	for i, name := range names {
		if seen[name]++; name == "" {
			names[i] = fmt.Sprint("#", i+1)
		} else if count[name] > 1 {
			names[i] = fmt.Sprint(name, "#", seen[name])
		}
	}
	return names
}
