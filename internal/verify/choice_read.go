package verify

import (
	"cmp"
	"math/bits"
	"strings"
	"unicode"
)

const alphabet = 26

// letters is a set of options, with A as its lowest bit.
type letters uint32

func (set letters) String() string {
	var names []byte
	for ; set != 0; set &= set - 1 {
		names = append(names, ',', ' ', byte('A'+bits.TrailingZeros32(uint32(set))))
	}
	return strings.TrimPrefix(string(names), ", ")
}

// A pick is the options that a text names together.
type pick struct {
	letters letters
	// hedged reports that they were offered as alternatives.
	hedged bool
}

// with adds letters to a pick. Repeating a letter is no hedge.
func (p pick) with(more letters, asAlternative bool) pick {
	return pick{p.letters | more, p.hedged || asAlternative && more != p.letters}
}

// A question is the texts of its options. It is empty when they are unknown,
// and then offers every letter.
type question []string

func (q question) offers(set letters) bool { return set>>cmp.Or(len(q), alphabet) == 0 }

// read returns what a response commits to. In order of strength, that is its
// last declaration ("the answer is B", a box), the options that it calls
// correct, or the letter that it opens with. Declaring something else in words
// afterwards takes that back.
func (q question) read(text string) pick {
	text = narrow(text)
	if named := q.named(text); named != 0 {
		return pick{letters: named}
	}
	var (
		declared, praised, opening pick
		previous                   stance
		previousEnd, committedAt   int
	)
	for at := nextCandidate(text, 0); at < len(text); {
		p, after := q.list(text[at:])
		if p.letters == 0 {
			at = nextCandidate(text, at+1)
			continue
		}
		s := q.stance(text[:at], p.letters, after)
		gap := text[previousEnd:at]
		if previous == denies && corrects(gap) {
			s = declares
		}
		switch {
		case previous == declares && s == offersToo && (nextWord(gap).is(or) || !strings.Contains(gap, "\n")):
			declared, s = declared.with(p.letters, true), declares
		case s == declares:
			declared = q.besides(cmp.Or(declared, praised, opening), p, text[:at], previousEnd)
		case s == denies && declared.letters&p.letters != 0:
			declared = pick{}
		case s == praises:
			praised = praised.with(p.letters, p.hedged)
		case s == opens && (text[at] < 'a' || trimEnd(after) == ""):
			// With more after it, "(a)" numbers the first part of a solution.
			opening = p
		case s == opensLine && opening.letters != 0:
			// The response is going through the options, not choosing the first.
			opening = opening.with(p.letters, true)
		}
		previous, previousEnd = s, len(text)-len(after)
		if s == declares || declared.letters == 0 && (s == praises || s == opens) {
			committedAt = previousEnd
		}
		at = nextCandidate(text, previousEnd)
	}
	p := cmp.Or(declared, praised, opening)
	if p.letters == 0 || q.contradicts(text, committedAt, p.letters) {
		return pick{}
	}
	return p
}

// named returns the one option whose text is all of a response, or ends it
// as a declaration. An option whose text is a letter is left to be read as one.
func (q question) named(text string) letters {
	text = strings.TrimSpace(text)
	bare := trimEnd(text)
	// Options may differ only in brackets or in case, so the closest match wins.
	var same, sameCase, alike letters
	for i, option := range q {
		core := undecorated(option)
		start := len(bare) - len(core)
		if core == "" || start < 0 || !strings.EqualFold(bare[start:], core) {
			continue
		}
		if len(core) == 1 && isLetter(core[0]) && q.offers(1<<(core[0]|0x20-'a')) {
			continue
		}
		// The 5 of "-5" and of "25" is not the option 5.
		if r := lastRune(bare[:start]); r == '-' || r == '–' || inWord(r) {
			continue
		}
		if s := cue(bare[:start], true); s != declares && s != opens {
			continue
		}
		if _, isAlternative := cutOr(bare[:start]); isAlternative {
			continue
		}
		alike |= 1 << i
		if bare[start:] == core {
			sameCase |= 1 << i
		}
		if strings.HasSuffix(text, option) {
			same |= 1 << i
		}
	}
	if best := cmp.Or(same, sameCase, alike); bits.OnesCount32(uint32(best)) == 1 {
		return best
	}
	return 0
}

func undecorated(s string) string { return strings.TrimLeftFunc(trimEnd(s), isDecoration) }

func trimEnd(s string) string {
	return strings.TrimRightFunc(s, func(r rune) bool { return r == '.' || r == '。' || isDecoration(r) })
}

// nextCandidate returns the offset of the next word, from an offset on, that
// is one ASCII letter or starts with two capitals; failing that, len(text).
func nextCandidate(text string, from int) int {
	for i := from; i < len(text); i++ {
		if !isLetter(text[i]) {
			continue
		}
		start := i
		for i < len(text) && isLetter(text[i]) {
			i++
		}
		if i > start+1 && text[start+1] > 'Z' {
			continue
		}
		// Rule out commands, exponents, subscripts and contractions.
		before := text[:start]
		if stem := strings.TrimRight(before, "_'’"); !inWord(lastRune(stem)) && !strings.ContainsRune(`\^`, lastRune(before)) {
			return start
		}
	}
	return len(text)
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// list reads the options named at the start of s, such as "B", "B. green" or
// "A), (B) or (C", and returns the text after them.
func (q question) list(s string) (p pick, after string) {
	p.letters, after = q.letter(s)
	for p.letters != 0 {
		seen, w := skip(nextWord, after, or|and|comma|box|optionNoun)
		gap := after[:len(after)-len(w.from)]
		joined := seen.is(or|and|comma|box) || gap == " " || gap == ")(" || gap == ") ("
		if !joined || w.newline && !seen.is(or) {
			break
		}
		more, rest := q.letter(w.from)
		if more == 0 || !q.offers(more) {
			break
		}
		// In "B, and C is too slow" the second letter starts a new clause.
		if verb, next := skip(nextWord, rest, copula|filler); verb != 0 && !seen.is(or) && !verb.is(praise) && !next.is(praise|answerNoun) {
			break
		}
		p, after = p.with(more, seen.is(or)), rest
	}
	return p, after
}

// letter reads the option named by the word that starts s, and returns the text
// after it and after that option's own text. It returns no letters for a word
// that only looks like an option, such as an article or a variable.
func (q question) letter(s string) (letters, string) {
	n := strings.IndexFunc(s, notInWord)
	if n < 0 {
		n = len(s)
	}
	name, rest := s[:n], s[n:]
	if n != 1 || !isLetter(name[0]) {
		return q.run(name), rest
	}
	i, lower := int(name[0]|0x20-'a'), name[0] >= 'a'
	if after, ok := q.cutText(i, rest); ok {
		return 1 << i, after
	}
	if continuesTerm(rest) || lower && (!q.offers(1<<i) || strings.HasPrefix(rest, "(")) {
		return 0, rest
	}
	if (lower || name == "A" || name == "I") && continuesPhrase(rest) {
		return 0, rest
	}
	return 1 << i, rest
}

// run reads letters written together, as in "ACD". Only distinct capitals up
// to J count, which leaves out most abbreviations.
func (q question) run(name string) (set letters) {
	for _, c := range []byte(name) {
		if c < 'A' || c > 'J' || set&(1<<(c-'A')) != 0 {
			return 0
		}
		set |= 1 << (c - 'A')
	}
	if !q.offers(set) {
		return 0
	}
	return set
}

// cutText removes the text of option i from what follows its letter.
func (q question) cutText(i int, s string) (string, bool) {
	if i >= len(q) {
		return s, false
	}
	option := undecorated(q[i])
	text := strings.TrimLeftFunc(s, func(r rune) bool { return r != '\n' && isDecoration(r) || strings.ContainsRune(".:=-", r) })
	n := len(option)
	if n == 0 || len(text) < n || !strings.EqualFold(text[:n], option) || inWord(firstRune(text[n:])) {
		return s, false
	}
	return text[n:], true
}

// continuesTerm reports whether a letter followed by s is part of something
// larger: "B's", "B-cell", "e.g.", "C_1", "A = 2", "F/2".
func continuesTerm(s string) bool {
	if next := firstRune(strings.TrimPrefix(s, " ")); strings.ContainsRune("=+^×·", next) {
		return true
	}
	for _, tie := range []string{"'", "’", "-", "_"} {
		if rest, ok := strings.CutPrefix(s, tie); ok {
			return inWord(firstRune(rest)) || strings.HasPrefix(rest, "{")
		}
	}
	return len(s) > 1 && s[0] == '/' && unicode.IsDigit(rune(s[1])) ||
		len(s) > 2 && s[0] == '.' && isLetter(s[1]) && s[2] == '.'
}

// continuesPhrase reports whether "a" or "I" followed by s is the English word:
// "a prism" and "I think", but not "A because" or "I is correct".
func continuesPhrase(s string) bool {
	if !strings.HasPrefix(s, " ") || strings.HasPrefix(s, " (") {
		return false
	}
	w := nextWord(s)
	if w.newline || !inWord(firstRune(w.from)) {
		return false
	}
	anotherLetter := 'A' <= w.from[0] && w.from[0] <= 'J' && len(w.from)-len(w.rest) == 1 && !continuesTerm(w.rest)
	return !anotherLetter && !w.is(or|and|because|contrast|topic|box) && !strings.HasPrefix(w.from, "is ")
}
