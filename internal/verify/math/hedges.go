package math

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// Words that offer another answer.
	alternatives = table(`or maybe perhaps possibly alternatively but`)
	// Words that may come between such a word and that answer.
	hedges = table(`else even it could might be is rather also so`)
	// Both kinds in Chinese: "或", "，也可能是".
	chineseOr = regexp.MustCompile(`^[，,；; ]*但?(?:或[者许]?|也许|也?有?可能|还是|抑或|要么)(?:也|可能|是|为)*$`)
)

// joinRuns returns run i together with the neighbours that make a list with
// it, and with the words around it that take it back.
func joinRuns(text string, runs []run, i int) candidate {
	joiner := func(k int) string { return runJoiner(text[runs[k-1].end:runs[k].start]) }
	first, last := i, i
	for first > 0 && i-first < maxTokens && joiner(first) != "" {
		first--
	}
	for last+1 < len(runs) && last-i < maxTokens && joiner(last+1) != "" {
		last++
	}
	c := candidate{text: text[runs[first].start:runs[first].end], end: runs[last].end, size: runs[last].end - runs[first].start}
	if first < last {
		parts := []string{c.text}
		for k := first + 1; k <= last; k++ {
			parts = append(parts, joiner(k), text[runs[k].start:runs[k].end])
		}
		c.text = strings.Join(parts, "")
	}
	if denied(text[:runs[first].start]) {
		c.text = "not " + c.text
	}
	return c
}

// runJoiner returns what joins two runs across a gap, or "" if nothing does.
func runJoiner(gap string) string {
	switch gap = strings.Trim(gap, " *$\""); gap {
	case ",", ";", "and", ", and", "，", "、", "和":
		return ", "
	}
	if len(gap) <= 40 && strings.ContainsAny(gap, "或许能还要") && chineseOr.MatchString(gap) {
		return " or "
	}
	if len(gap) > 40 || strings.Contains(gap, "\n") {
		return ""
	}
	// "8 apples, or maybe 9" and "8, but it could be 9"
	words := proseWords(gap)
	at := slices.IndexFunc(words, func(w string) bool { return listed(alternatives, w) })
	if at < 0 || at > 1 || words[at] == "but" && !strings.HasSuffix(gap, " be") ||
		slices.ContainsFunc(words[at:], func(w string) bool { return !listed(alternatives, w) && !listed(hedges, w) }) {
		return ""
	}
	return " or "
}

// denied reports whether a text ends in words such as "not", "cannot be" or
// "more than", after which a 9 does not say 9.
func denied(before string) bool {
	for _, link := range []string{"to", "equal", "be"} {
		before = strings.TrimSuffix(strings.TrimRight(before, " *$"), " "+link)
	}
	word := lastWord(before)
	return listed(denials, word) || word == "than" || word == "t" && strings.ContainsAny(before[max(0, len(before)-6):], "'’") ||
		strings.HasSuffix(before, "不是") || strings.HasSuffix(before, "不等于")
}
