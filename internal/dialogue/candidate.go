package dialogue

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	maxCandidates = 3
	questionMarks = "?？؟"
)

var (
	numbering = sync.OnceValue(func() *regexp.Regexp {
		// A dot or colon before a digit is part of a number or a time.
		return regexp.MustCompile(`^(?:[(（]?\d{1,2}[)）、]|\d{1,2}[.．:：](\D|$)|[-*•]\s)`)
	})
	thirdPerson = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?:(?:the |this )?user(?: (?:may|might|will|would|could|probably|likely|next|then|is likely to|is going to))* ` +
			`(?:asks?|wants?|wonders?|is asking|follows? up|(?:in|en)quires?|like to|be interested)\b|该?用户(?:可能|接下来|也许|将|还|会)*(?:想|希望|询问|问|追问))`)
	})
)

// stockPhrases ask for more of anything, so they would fit many next queries without foreseeing one.
const stockPhrases = `tell me more|tell me more about it|tell me more about this|tell me more about that|can you tell me more|` +
	`could you tell me more|can you tell me more about it|can you tell me more about this|can you tell me more about that|` +
	`can you elaborate|could you elaborate|can you elaborate on that|can you explain more|can you explain further|` +
	`can you give more details|more details|more details please|go on|continue|please continue|anything else|what else|` +
	`请继续|继续说下去|还有别的吗|还有其他的吗|详细说说|能详细说说吗|可以详细说说吗|能再详细一点吗|展开讲讲|告诉我更多`

// lines returns the first three lines of a prediction, without their numbers.
func lines(prediction string) []string {
	found := []string{}
	for line := range strings.Lines(prediction) {
		if line = strings.TrimSpace(line); line != "" && len(found) < maxCandidates {
			found = append(found, strings.TrimSpace(numbering().ReplaceAllString(line, "$1")))
		}
	}
	return found
}

// oneQuestion cuts a line that asks several questions after the first.
func oneQuestion(line string) string {
	i := strings.IndexAny(line, questionMarks)
	if i < 0 {
		return line
	}
	_, size := utf8.DecodeRuneInString(line[i:])
	if strings.ContainsAny(line[i+size:], questionMarks) {
		return line[:i+size]
	}
	return line
}

// A candidate is one guess, as the evidence shows it.
type candidate struct {
	text string
	// exact reports that it is the true query, and refusal why it earns 0 unjudged.
	exact   bool
	refusal string
}

// A sieve applies the rules that need no judge, for one dialogue.
type sieve struct {
	truth   string
	earlier []string        // folded
	stock   map[string]bool // bare
}

func (s *sieve) candidates(prediction string) (all []candidate) {
	for _, line := range lines(prediction) {
		c := candidate{text: oneQuestion(line)}
		switch {
		case same(line, s.truth):
			c.text, c.exact = line, true
		case same(c.text, s.truth):
			c.exact = true
		case utf8.RuneCountInString(c.text) < 4:
			c.refusal = "too short"
		case thirdPerson().MatchString(c.text):
			c.refusal = "describes the user"
		case s.stock[bare(c.text)]:
			c.refusal = "stock phrase"
		case s.repeats(fold(c.text)):
			c.refusal = "repeats an earlier query"
		}
		all = append(all, c)
	}
	return all
}

func (s *sieve) repeats(folded string) bool {
	size := utf8.RuneCountInString(folded)
	return slices.ContainsFunc(s.earlier, func(query string) bool {
		other := utf8.RuneCountInString(query)
		shorter, longer := min(size, other), max(size, other)
		return query == folded || shorter > 5 && 5*shorter > 4*longer && (strings.Contains(query, folded) || strings.Contains(folded, query))
	})
}

// same reports whether two texts differ only in letter case and in the width of their spaces.
func same(a, b string) bool {
	return slices.EqualFunc(strings.Fields(a), strings.Fields(b), strings.EqualFold)
}

// fold returns text in lower case, without spaces and question marks.
func fold(text string) string {
	return without(text, func(r rune) bool { return strings.ContainsRune(questionMarks, r) })
}

// bare is like fold, without any punctuation.
func bare(text string) string { return without(text, unicode.IsPunct) }

func without(text string, unwanted func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unwanted(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}
