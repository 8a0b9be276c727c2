package math

import (
	"regexp"
	"slices"
	"strings"
)

// A box is one \boxed or \fbox in a text.
type box struct {
	inside     string
	start, end int
	joiner     string // what joins it to the next box
}

// lastBoxes returns the last box, with any just before it that belong to the
// same answer: \boxed{8} or \boxed{9} is a list of two.
func lastBoxes(text string) (c candidate, found bool) {
	var starts []int
	// LaTeX is full of backslashes, so a search for the whole command is slow.
	for at := range occurrences(text, "box") {
		if strings.HasSuffix(text[:at], `\f`) {
			starts = append(starts, at-2)
		} else if strings.HasSuffix(text[:at], `\`) && strings.HasPrefix(text[at:], "boxed") {
			starts = append(starts, at-1)
		}
	}
	var boxes []box
	// A box ends before the next begins, which keeps unclosed ones cheap.
	limit := len(text)
	for _, at := range slices.Backward(starts) {
		b := box{start: at}
		b.inside, b.end = boxAt(text[:limit], at)
		if limit = at; b.inside == "" {
			continue
		}
		if n := len(boxes); n > 0 {
			if b.joiner = boxJoiner(text[b.end:boxes[n-1].start]); b.joiner == "" || n > maxTokens {
				break
			}
		}
		boxes = append(boxes, b)
	}
	if boxes == nil {
		return c, false
	}
	first, last := boxes[len(boxes)-1], boxes[0]
	c = candidate{text: joinBoxes(text, boxes), source: fromBox, end: last.end, size: last.end - first.start}
	if span(c.text, isDigit) == len(c.text) {
		c.text += unboxedRival(text[:first.start], text[last.end:])
	}
	return c, true
}

// joinBoxes lists boxes, given last first, without repeats. If each gives a
// value to a letter of its own, as in x = \boxed{3}, y = \boxed{4}, the letters stay.
func joinBoxes(text string, boxes []box) string {
	if len(boxes) == 1 {
		return boxes[0].inside
	}
	labels := make([]string, len(boxes))
	for i, b := range boxes {
		match := boxLabel.FindStringSubmatch(text[max(0, b.start-8):b.start])
		if match == nil || strings.Contains(b.inside, "=") || slices.Contains(labels, match[1]+" = ") {
			clear(labels)
			break
		}
		labels[i] = match[1] + " = "
	}
	var parts []string
	seen := map[string]bool{}
	for i, b := range boxes {
		if part := labels[i] + b.inside; !seen[part] {
			seen[part] = true
			parts = append(parts, part+b.joiner)
		}
	}
	slices.Reverse(parts)
	return strings.Join(parts, "")
}

var (
	boxLabel    = regexp.MustCompile(`(?:^|[\s$(\[,])([a-z]) ?= ?$`)
	rivalBefore = regexp.MustCompile(`(?:^|[a-z:] )\s*(?:\$|\\\()?(\d+)[$\\), ]* or [$\\( ]*$`)
	rivalAfter  = regexp.MustCompile(`^[$\\), ]* \(?or (?:maybe |perhaps |possibly )?[$\\( ]*(\d+)[$\\)]*\.?(?:\n|$|\. )`)

	chineseRivalBefore = regexp.MustCompile(`[是为：][$\\( ]*(\d+)[$\\)， ]*或者?是?[$\\( ]*$`)
	chineseRivalAfter  = regexp.MustCompile(`^[$\\)， ]*(?:或[者许]?|也许|也可能)是?[$\\( ]*(\d+)[$\\)]*(?:\n|$|。)`)
)

// unboxedRival returns the " or 8" of "8 or \boxed{9}" and "\boxed{9} or 8".
// Only whole numbers count: anything else is usually the same value restated.
func unboxedRival(before, after string) string {
	const reach = 40
	before, after = before[max(0, len(before)-reach):], after[:min(len(after), reach)]
	var match []string
	if strings.Contains(before, " or ") {
		match = rivalBefore.FindStringSubmatch(" " + before)
	}
	if match == nil && strings.Contains(after, "or ") {
		match = rivalAfter.FindStringSubmatch(after)
	}
	if match == nil && strings.Contains(before, "或") {
		match = chineseRivalBefore.FindStringSubmatch(before)
	}
	if match == nil && strings.ContainsAny(after, "或也") {
		match = chineseRivalAfter.FindStringSubmatch(after)
	}
	if match == nil {
		return ""
	}
	return " or " + match[1]
}

// boxAt returns the contents of a box and where it ends, or "" if it is empty or unclosed.
func boxAt(text string, at int) (inside string, end int) {
	rest := strings.TrimLeft(text[at+1+span(text[at+1:], isLetter):], " ")
	if strings.HasPrefix(rest, "{") {
		inside, rest, _ = braced(rest)
	} else if startsWith(rest, isDigit) {
		n := span(rest, func(c byte) bool { return !isSpace(c) && c != '$' })
		inside, rest = rest[:n], rest[n:]
	}
	return strings.TrimSpace(inside), len(text) - len(rest)
}

// Words after which a box replaces the one before, instead of adding to it.
var revisions = table(`wait actually no but however mistake correction instead sorry so thus therefore hence final answer`)

// boxJoiner returns what joins two boxes across a gap, or "" if nothing does.
func boxJoiner(gap string) string {
	if len(gap) >= 70 {
		return ""
	}
	words := proseWords(gap)
	switch {
	case slices.Contains(words, "or") || strings.Contains(gap, "或"):
		return " or "
	case slices.ContainsFunc(words, func(word string) bool { return listed(revisions, word) }):
		return ""
	case slices.Contains(words, "and") || strings.ContainsAny(gap, ",;，、和") || len(words) == 0 && !strings.ContainsAny(gap, "=."):
		return ", "
	}
	return ""
}
