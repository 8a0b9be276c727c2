package patch

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
)

// A span is a range of bytes.
type span struct{ from, to int }

func (s span) meets(t span) bool { return s.from < t.to && t.from < s.to }

// A section runs from its heading to the next of the same or a higher level.
type section struct {
	span
	head  span // the heading's line
	level int
	title string
}

// An outline is the structure of a Markdown file.
type outline struct {
	text      string
	body      span // all but a byte order mark and the front matter
	sections  []section
	code      []span // the fenced blocks
	openFence bool
}

func parse(text string) *outline {
	o := &outline{text: text, body: span{bodyStart(text), len(text)}}
	var fence string
	var open []int // the sections that have not ended
	at := o.body.from
	for line := range strings.Lines(text[at:]) {
		here := span{at, at + len(line)}
		at = here.to
		inside := fence != ""
		switch fence = prose.FenceAfter(fence, line); {
		case inside:
			o.code[len(o.code)-1].to = here.to
		case fence != "":
			o.code = append(o.code, here)
		default:
			level, title := heading(line)
			if level == 0 {
				continue
			}
			for len(open) > 0 && o.sections[open[len(open)-1]].level >= level {
				o.sections[open[len(open)-1]].to = here.from
				open = open[:len(open)-1]
			}
			open = append(open, len(o.sections))
			o.sections = append(o.sections, section{span{here.from, len(text)}, here, level, title})
		}
	}
	o.openFence = fence != ""
	return o
}

func bodyStart(text string) int {
	start := len(text) - len(strings.TrimPrefix(text, "\ufeff"))
	at, opened := start, false
	for line := range strings.Lines(text[start:]) {
		at += len(line)
		switch line = strings.TrimRight(line, " \t\r\n"); {
		case line == "---" && opened:
			return at
		case line == "---":
			opened = true
		case !opened && line != "":
			return start
		}
	}
	return start
}

// heading returns a line's level and title, or 0 and the line if it is no heading.
func heading(line string) (level int, title string) {
	marked := strings.TrimLeft(line, " ")
	title = strings.TrimLeft(marked, "#")
	level = len(marked) - len(title)
	if len(line)-len(marked) > 3 || level == 0 || level > 6 || title != "" && !strings.ContainsAny(title[:1], " \t\r\n") {
		return 0, strings.TrimSpace(line)
	}
	title = strings.TrimSpace(title)
	if bare := strings.TrimRight(title, "#"); strings.HasSuffix(bare, " ") {
		title = strings.TrimSpace(bare)
	}
	return level, title
}

// find returns the first section with this heading. Failing that, the level and
// letter case may differ, so long as only one section then fits.
func (o *outline) find(name string) (section, bool) {
	level, title := heading(strings.TrimSpace(name))
	if i := slices.IndexFunc(o.sections, func(s section) bool { return s.level == level && s.title == title }); i >= 0 {
		return o.sections[i], true
	}
	near := slices.DeleteFunc(slices.Clone(o.sections), func(s section) bool { return !strings.EqualFold(s.title, title) })
	if len(near) != 1 {
		return section{}, false
	}
	return near[0], true
}

// lines widens a span that is not empty to whole lines.
func (o *outline) lines(s span) span {
	from := max(strings.LastIndexByte(o.text[:s.from], '\n')+1, o.body.from)
	if n := strings.IndexByte(o.text[s.to-1:], '\n'); n >= 0 {
		return span{from, s.to + n}
	}
	return span{from, len(o.text)}
}

// end returns the offset after the last line of a span that is not blank.
func (o *outline) end(s span) int {
	n := len(strings.TrimRight(o.text[s.from:s.to], " \t\r\n"))
	if n == 0 {
		return s.from
	}
	return o.lines(span{s.from, s.from + n}).to
}

// native gives text the file's line endings.
func (o *outline) native(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if first, _, _ := strings.Cut(o.text, "\n"); strings.HasSuffix(first, "\r") {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}
