package verify

import (
	"slices"
	"strings"
	"unicode"
)

// besides returns what stands once p is declared after the text before, in
// which the last options were named up to an offset. That is p alone, unless
// "or" makes it an alternative to the earlier pick or to an answer in words.
func (q question) besides(earlier, p pick, before string, from int) pick {
	between, ok := cutOr(before[from:])
	switch {
	case !ok:
	case q.contradicts(before[:from+len(between)], from, p.letters):
		p.hedged = true
	case earlier.letters != 0 && !strings.Contains(trimEnd(between), "\n"):
		return earlier.with(p.letters, true)
	}
	return p
}

// cutOr removes "or the answer is", or any such cue after "or", from the end of s.
func cutOr(s string) (before string, found bool) {
	const inCue = answerNoun | optionNoun | praise | copula | colon | filler | lead | chooses | speaker | comma | box
	_, w := skip(lastWord, s, inCue)
	inUnit := strings.HasSuffix(w.from, "/") && inWord(lastRune(w.rest)) // m/s
	return w.rest, w.is(or) && !inUnit
}

// refusals are the ways to declare that no one option is the answer.
var refusals = []string{
	"none", "none of the above", "none of these", "none of them", "none of the options", "none of the choices",
	"none of these options", "none of the given options", "neither", "all of the above", "not listed", "not among the options",
}

// contradicts reports whether the last answer that a text declares in words,
// from an offset on, is clearly not the given options: it is another option's
// text, or a refusal. Other words may be the options' own, put differently.
func (q question) contradicts(text string, from int, set letters) (contradicted bool) {
	own, others := q.texts(set)
	for w := nextWord(text[from:]); !w.is(edge); w = nextWord(w.rest) {
		same, different := longestAnswer(w.from, own), longestAnswer(w.from, others)
		n := max(same, different)
		if n == 0 {
			continue
		}
		// The 5 of "-5" is not the option 5.
		before := text[:len(text)-len(w.from)]
		if lastRune(before) != '-' && cue(before, endsClause(nextWord(w.from[n:]))) == declares {
			contradicted = different > same
		}
	}
	return contradicted
}

// texts returns the words that stand for a set of options, and those that
// stand for something else.
func (q question) texts(set letters) (own, others []string) {
	for i, option := range q {
		switch option = undecorated(option); {
		case len(option) == 1 && isLetter(option[0]): // read as a letter
		case set&(1<<i) != 0:
			own = append(own, option)
		default:
			others = append(others, option)
		}
	}
	if !slices.ContainsFunc(own, func(option string) bool { return strings.HasPrefix(strings.ToLower(option), "none") }) {
		others = append(others, refusals...)
	}
	return own, others
}

// longestAnswer returns the length of the longest of the answers that s starts
// with and does not go on from, or 0.
func longestAnswer(s string, answers []string) (longest int) {
	for _, answer := range answers {
		n := len(answer)
		if n <= longest || n > len(s) || !strings.EqualFold(s[:n], answer) || inWord(firstRune(s[n:])) {
			continue
		}
		next := nextWord(s[n:])
		inNumber := next.from == s[n:] && unicode.IsDigit(firstRune(next.rest)) // 5.5, 5,000, 5/2
		if !inNumber && (endsClause(next) || next.is(comma|because|or)) {
			longest = n
		}
	}
	return longest
}
