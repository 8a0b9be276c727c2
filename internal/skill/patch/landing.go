package patch

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/prose"
)

// landing returns the lines that an insertion is placed by, given the target's
// first match in a section. A match in prose is preferred to one in code, and
// then one that is a whole line, so that "## Notes" is not taken for "### Notes".
func (o *outline) landing(first, in span) span {
	target, best := o.text[first.from:first.to], span{}
	for at := first.from; at < in.to; {
		i := strings.Index(o.text[at:in.to], target)
		if i < 0 {
			break
		}
		lines := o.lines(span{at + i, at + i + len(target)})
		if at = lines.to; slices.ContainsFunc(o.code, lines.meets) {
			continue
		}
		if strings.TrimSpace(o.text[lines.from:lines.to]) == strings.TrimSpace(target) {
			return o.sentences(lines)
		} else if best == (span{}) {
			best = lines
		}
	}
	if best == (span{}) {
		return o.lines(first)
	}
	return o.sentences(best)
}

// sentences widens lines of prose until they cut no sentence that is wrapped over several.
func (o *outline) sentences(s span) span {
	for s.from > o.body.from && o.runsOn(s.from) {
		s.from = o.lines(span{s.from - 1, s.from}).from
	}
	for o.runsOn(s.to) {
		s.to = o.lines(span{s.to, s.to + 1}).to
	}
	return s
}

// runsOn reports whether a line that starts at this offset continues a sentence of the line before.
func (o *outline) runsOn(at int) bool {
	if at == len(o.text) || slices.ContainsFunc(o.code, span{at - 1, at + 1}.meets) {
		return false
	}
	before := strings.TrimSpace(o.text[o.lines(span{at - 1, at}).from:at])
	next := strings.TrimSpace(o.text[at:o.lines(span{at, at + 1}).to])
	word, _, _ := strings.Cut(next, " ")
	if before == "" || next == "" || prose.IsBullet(word) || strings.ContainsAny(before[:1]+next[:1], "#|<>") {
		return false
	}
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, `*_"')`))
	return !strings.ContainsRune(".:!?。：！？", last)
}
