package math

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A candidate is the part of a text that states its answer.
type candidate struct {
	text   string
	source string // how it was found, for evidence
	end    int    // where it ends in the text
	size   int    // how many bytes it takes there, if it is a box or part of a sentence
}

// The sources of a candidate.
const (
	fromBox         = "box"
	fromMarker      = "#### marker"
	fromFinalAnswer = "final answer"
	fromCue         = "answer cue"
	fromAnswerBlock = "answer block"
	fromLastFormula = "last formula"
	fromWholeText   = "whole text"
)

// Caps on how much prose is read. Boxes and cues are found anywhere in a text.
const (
	maxCues      = 64            // the last cues, and the last markers
	maxParagraph = 2 * maxLength // bytes read at a time
)

// An extractor finds the answer that a text commits to. It never looks at
// the reference's value, so it cannot pick the candidate that happens to match.
type extractor struct {
	// strict accepts only a box or a marker.
	strict bool
	// words says that the answer is expected to be words rather than mathematics.
	words bool
}

// declared returns the answer that the text announces. The most explicit kind
// of announcement wins, and of those the last:
//
//  1. "final answer … X. I hope", the sign-off of Minerva's prompt;
//  2. a box, "#### X", or "final answer is X";
//  3. "answer: X", a line "A: X", or X further on in a "final answer" sentence;
//  4. X in the rest of a sentence with "answer".
func (x extractor) declared(text string) (best candidate, found bool) {
	bestTier := 0
	offer := func(tier int, c candidate) {
		if !found || tier < bestTier || tier == bestTier && c.end > best.end {
			best, bestTier, found = c, tier, true
		}
	}
	if c, ok := lastBoxes(text); ok {
		offer(2, c)
	}
	if c, ok := lastMarker(text); ok {
		offer(2, c)
	}
	if x.strict {
		return best, found
	}
	cues := findCues(text)
	for i, cue := range slices.Backward(cues) {
		limit := len(text)
		if i+1 < len(cues) {
			limit = cues[i+1].start
		}
		// Reading a clause is the costly part, so do it only where it could win.
		clause := text[cue.end:max(limit, cue.end)]
		signedOff := cue.final && strings.Contains(clause[:min(len(clause), maxLength)], "I hope")
		if found && !signedOff && (cue.tier() > bestTier || cue.tier() == bestTier && limit <= best.end) || bestTier == 1 {
			continue
		}
		if c, direct, ok := x.afterCue(clause); ok {
			c.end += cue.end
			tier := cue.tier()
			if c.source = fromCue; cue.final {
				c.source = fromFinalAnswer
			}
			switch {
			case signedOff && strings.HasPrefix(strings.TrimLeft(text[c.end:], " .$\"\n"), "I hope"):
				tier = 1
			case cue.final && !direct:
				tier = 3
			}
			offer(tier, c)
		}
	}
	return best, found
}

// undeclared returns the best guess at the answer of a text that announces none.
func (x extractor) undeclared(text string) (candidate, bool) {
	indent := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	text = strings.TrimSpace(text)
	if x.words || len(text) < 256 && !hasProse(text) {
		return candidate{text: text, source: fromWholeText}, text != ""
	}
	for end := len(text); end > 0; {
		start := max(end-maxParagraph, 0)
		if i := strings.LastIndex(text[start:end], "\n\n"); i >= 0 {
			start += i
		} else if start > 0 {
			start += max(strings.IndexAny(text[start:end], " \n"), 0)
		}
		paragraph := text[start:end]
		runs := slices.DeleteFunc(findRuns(paragraph, false), func(r run) bool { return !r.substantial })
		if len(runs) > 0 {
			c := joinRuns(paragraph, runs, stressed(paragraph, runs, len(runs)-1))
			c.source, c.end = fromLastFormula, indent+start+c.end
			return c, true
		}
		end = start
	}
	return candidate{}, false
}

// A cue is a word that announces an answer.
type cue struct {
	start, end int
	final      bool // "final answer"
	colon      bool
}

func (c cue) tier() int {
	switch {
	case c.final:
		return 2
	case c.colon:
		return 3
	}
	return 4
}

// occurrences yields the offset of each occurrence of a word.
func occurrences(text, word string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at += len(word) {
			i := strings.Index(text[at:], word)
			if at += i; i < 0 || !yield(at) {
				return
			}
		}
	}
}

// lastFew returns the last maxCues offsets of a word that pass a test, if there is one.
func lastFew(text, word string, test func(at int) bool) []int {
	var kept []int
	for at := range occurrences(text, word) {
		if test != nil && !test(at) {
			continue
		}
		if len(kept) == 2*maxCues {
			kept = slices.Delete(kept, 0, maxCues)
		}
		kept = append(kept, at)
	}
	return kept[max(0, len(kept)-maxCues):]
}

func findCues(text string) []cue {
	var cues []cue
	add := func(start, end int) {
		before := strings.TrimRight(text[:start], " _")
		if hasSuffixFold(before, "if the") || hasSuffixFold(before, "suppose the") {
			return
		}
		after := strings.TrimLeft(text[end:], `*" `)
		cues = append(cues, cue{
			start: start, end: end,
			final: hasSuffixFold(before, "final") || strings.HasSuffix(before, "最终"),
			colon: strings.HasPrefix(after, ":") || strings.HasPrefix(after, "："),
		})
	}
	// The rarest letters of "answer" are the quickest to search for.
	for _, tail := range []string{"wer", "WER"} {
		for _, at := range lastFew(text, tail, func(at int) bool { return hasSuffixFold(text[:at], "ans") }) {
			if rest := strings.TrimPrefix(text[at+len(tail):], "s"); !startsWith(rest, isLetter) {
				add(at-len("ans"), len(text)-len(rest))
			}
		}
	}
	for _, word := range []string{"答案", "故选"} {
		for _, at := range lastFew(text, word, nil) {
			add(at, at+len(word))
		}
	}
	for _, label := range []string{"A:", "Ans:"} {
		for _, at := range lastFew(text, label, func(at int) bool { return at == 0 || text[at-1] == '\n' }) {
			add(at, at+len(label)-1)
		}
	}
	slices.SortFunc(cues, func(a, b cue) int { return a.start - b.start })
	return cues[max(0, len(cues)-maxCues):]
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}

// afterCue finds the answer in the sentence that follows a cue. It is direct
// if nothing but "is" or a colon comes before it.
func (x extractor) afterCue(clause string) (c candidate, direct, ok bool) {
	clause = clause[:min(len(clause), maxParagraph)]
	start, linked := afterLink(clause)
	clause = clause[start:]
	runs := findRuns(clause, true)
	sentence := strings.Trim(clause[:sentenceEnd(clause, runs)], " *\r")
	direct = len(runs) > 0 && strings.Trim(clause[:runs[0].start], "*_`\" $") == ""
	switch {
	case linked && sentence != "" && (x.words || !direct && isValueInWords(sentence)):
		return candidate{text: sentence, end: start + len(sentence)}, true, true
	case direct && (runs[0].substantial || !startsWith(strings.TrimLeft(clause[runs[0].end:], " '"), isLetter)):
		c = joinRuns(clause, runs, 0)
	default:
		if runs = slices.DeleteFunc(runs, func(r run) bool { return !r.substantial }); len(runs) == 0 {
			return c, false, false
		}
		// The value comes after the verb: "the area of face 2 is 19 cm, as required".
		chosen := len(runs) - 1
		for i, r := range runs {
			if listed(copulas, lastWord(clause[:r.start])) {
				chosen = i
			}
		}
		c, direct = joinRuns(clause, runs, stressed(clause, runs, chosen)), false
	}
	c.end += start
	return c, direct, true
}

// stressed returns the run that is in bold in the same sentence as run i, or
// else i: "she sold **72** clips in 2 months".
func stressed(text string, runs []run, i int) int {
	for k := i; k >= 0; k-- {
		before := strings.TrimRight(text[:runs[k].start], `$\`)
		if strings.HasSuffix(before, " **") && endsWith(strings.TrimRight(before, " *"), isLetter) {
			return k
		}
		if k > 0 && strings.ContainsAny(text[runs[k-1].end:runs[k].start], ".,:;!?\n") {
			break
		}
	}
	return i
}

// afterLink returns where a clause goes on after "is", a colon and the like,
// and whether there was such a link.
func afterLink(clause string) (offset int, linked bool) {
	rest := clause
	for {
		trimmed := strings.TrimLeft(rest, " \t\r\n*#\"")
		linked = linked || strings.Contains(rest[:len(rest)-len(trimmed)], "\n")
		rest = trimmed
		word := rest[:span(rest, isLetter)]
		for _, link := range []string{":", "：", "=", "是", "为", "}"} {
			if strings.HasPrefix(rest, link) {
				word = link
			}
		}
		switch {
		case word == "}" || listed(fillers, word) || word == "should" || word == "must" || word == "would" || word == "will":
		case word != "" && (!isLetter(word[0]) || listed(copulas, strings.ToLower(word))):
			linked = true
		default:
			return len(clause) - len(rest), linked
		}
		rest = rest[len(word):]
	}
}

// isValueInWords reports whether a sentence is a value such as "nine" or "no solution".
func isValueInWords(sentence string) bool {
	if len(sentence) > 40 {
		return false
	}
	n, err := parse(lex(sentence, groupThousands))
	return err == nil && startsWith(sentence, isLetter) && (n.kind == number || n.kind == set || n.kind == infinity || n.kind == reals)
}

// lastWord returns the word that a text ends with, fillers and markup aside.
func lastWord(text string) string {
	for {
		text = strings.TrimRight(text, " *$:")
		start := len(text)
		for endsWith(text[:start], isLetter) {
			start--
		}
		if word := strings.ToLower(text[start:]); !listed(fillers, word) {
			return word
		}
		text = text[:start]
	}
}

// A numberedHeading is "1. add them", "2) Check" or "2.1 Check".
var numberedHeading = regexp.MustCompile(`^\d+([.):]+ |[.\d]* \**[A-Z][a-z]{3})`)

// lastMarker finds GSM8K's "#### 64", passing over Markdown headings.
func lastMarker(text string) (c candidate, found bool) {
	starts := lastFew(text, "####", nil)
	limit := len(text)
	for _, at := range slices.Backward(starts) {
		rest := strings.TrimLeft(text[at+len("####"):limit], " ")
		start := limit - len(rest)
		limit = at
		line, _, _ := strings.Cut(rest[:min(len(rest), maxLength)], "\n")
		if numberedHeading.MatchString(line) && hasProse(line[strings.IndexByte(line, ' '):]) {
			continue
		}
		if runs := findRuns(line, true); len(runs) > 0 && runs[0].substantial && strings.Trim(line[:runs[0].start], "*$") == "" {
			c = joinRuns(line, runs, 0)
			return candidate{text: c.text, source: fromMarker, end: start + c.end}, true
		}
	}
	return c, false
}

// proseWords returns the words of a text in lower case, without commands and single letters.
func proseWords(text string) []string {
	var words []string
	for i := 0; i < len(text); i++ {
		n := span(text[i:], isLetter)
		if n > 1 && (i == 0 || text[i-1] != '\\') {
			words = append(words, strings.ToLower(text[i:i+n]))
		}
		i += n
	}
	return words
}
