package records

import "iter"

// WholeLine names the one field of a record that Options.Headless allowed.
const WholeLine = "\n"

// lines reads text in which a quote is a character like any other.
func (s *Source) lines(c *cursor) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for c.skipBlankLines(); c.at(0) != eof; c.skipBlankLines() {
			line := c.begin()
			c.skipLine()
			text, fits := c.row()
			err := checkUTF8(line, text)
			if !fits {
				err = s.opts.tooLarge(line, line)
			}
			if c.at(0) == eof && c.failure(nil) != nil {
				break
			}
			if !yield(Record{Line: line, Fields: map[string]any{WholeLine: text}}, err) {
				return
			}
		}
		if err := c.failure(nil); err != nil {
			yield(Record{}, err)
		}
	}
}
