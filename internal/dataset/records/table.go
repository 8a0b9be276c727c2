package records

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/assay/assay"
)

// A tableReader reads CSV and its kin.
type tableReader struct {
	source *Source
	rows   cellReader
	header []string // as written
	names  []string
}

// separatorLine matches the line by which Excel is told the separator.
var separatorLine = regexp.MustCompile(`(?i)^"?sep=([\t -~])"?[,;\t ]*$`)

// tabbedRow matches text whose first line is two cells with a tab between.
// That is no title, so unless it is the header, what looks like one is data.
var tabbedRow = regexp.MustCompile(`^\s*\S[^\t\r\n]*\t[\t ]*\S`)

func (s *Source) openTable(c *cursor) error {
	candidates := separators
	if m := separatorLine.FindSubmatch(c.lineAt(0, 256)); m != nil {
		candidates = string(m[1])
		c.skipLine()
		c.begin()
	}
	c.at(sampleBytes)
	sample := c.buf[c.pos:min(c.pos+sampleBytes, len(c.buf))]
	h := s.findHeader(sample, candidates)
	if h.expected == 0 && bytes.ContainsFunc(sample, func(r rune) bool { return r < '\t' }) {
		return errors.New("this is binary data in a format that is not read; the input must be " + knownFormats)
	}
	if s.opts.Headless && (h.expected < 2 || (h.row > 0 || h.separator != '\t') && tabbedRow.Match(sample)) {
		s.records = s.lines(c)
		return nil
	}
	if h.named == 0 {
		return c.failure(errors.New("found no row that names the columns; the input must be " + knownFormats))
	}
	t := &tableReader{source: s, rows: cellReader{cursor: c, opts: s.opts, separator: h.separator}, names: h.names()}
	if err := t.skipHeader(h); err != nil {
		return err
	}
	s.Traits = Traits{Table: true, Untyped: true, DecimalComma: h.separator == ';'}
	s.records = t.all
	return nil
}

func (t *tableReader) skipHeader(h header) error {
	for range h.row {
		t.rows.next() //nolint:errcheck // a title may be any text
	}
	t.rows.spaced = h.spaced()
	cells, line, err := t.rows.next()
	if err != nil {
		// Not wrapped: a RowError would say that the rest can be read.
		return errors.New("cannot read the header: " + err.Error())
	}
	if h.row > 0 {
		t.source.notef("took line %d as the header and skipped the text above it", line)
	}
	t.header = cells
	return nil
}

func (t *tableReader) all(yield func(Record, error) bool) {
	for {
		cells, line, err := t.rows.next()
		if failure := t.rows.failure(nil); failure != nil && t.rows.at(0) == eof {
			yield(Record{}, failure)
			return
		}
		var r Record
		switch {
		case err != nil:
		case cells == nil:
			return
		case len(cells) == 1 && cells[0] == fence:
			continue
		case len(cells) > 1 && slices.Equal(cells, t.header):
			t.source.notef("skipped rows that repeat the header")
			continue
		default:
			r, err = t.record(cells, line)
		}
		if !yield(r, err) {
			return
		}
	}
}

func (t *tableReader) record(cells []string, line int) (Record, error) {
	if len(cells) < len(t.names) || len(cells) > len(t.header) || !blank(cells[len(t.names):]) {
		detail := fmt.Sprintf("found %d where the header has %d; a cell that holds %q or a line break needs double quotes",
			len(cells), len(t.names), t.rows.separator)
		if last := t.rows.lineNow(); last > line {
			detail += fmt.Sprintf(", and these run to line %d", last)
		}
		return Record{}, &assay.RowError{Line: line, Cause: "wrong number of cells", Detail: detail}
	}
	fields := make(map[string]any, len(t.names))
	for i, name := range t.names {
		fields[name] = cells[i]
	}
	return Record{Line: line, Fields: fields}, nil
}
