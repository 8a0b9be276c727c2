package verify

// This file decides whether the words around an option choose it, or rule it out.

import "strings"

// A stance is what a text does by naming some options.
type stance int

const (
	mentions  stance = iota
	declares         // the answer is B
	denies           // the answer is not B
	offersToo        // … or perhaps B
	praises          // B is correct
	opens            // B) at the start of the text
	opensLine        // B) at the start of a later line
)

// stance judges the options named between before and after.
func (q question) stance(before string, set letters, after string) stance {
	following := nextWord(after)
	verb, next := skip(nextWord, after, copula|filler|praise|negation|blame)
	if following.is(copula) && verb.is(negation|blame) {
		return mentions
	}
	s := cue(before, endsClause(following))
	switch {
	case s == declares && lastWord(before).is(box) && !labels(after):
		return mentions
	case s == declares || s == denies:
		return s
	case following.is(edge) && strings.HasSuffix(before, "#### "): // GSM8K's marker, unless it is a heading
		return declares
	case !q.offers(set):
		return mentions
	case verb.is(copula) && !verb.is(negation|blame) && !doubted(before, optionNoun):
		if v := verdict(before, verb, next); v != mentions {
			return v
		}
	}
	if s == offersToo || labels(after) {
		return s
	}
	return mentions
}

// verdict judges "B is …", given the roles from the verb on and the word after
// them. Bare praise is weak, since explanations say it of every true option.
func verdict(before string, verb role, next word) stance {
	if !next.newline && (next.is(answerNoun) || verb.is(praise) && next.is(optionNoun)) {
		return declares
	}
	if !verb.is(praise) || !endsClause(next) && !next.is(comma|because|colon) {
		return mentions
	}
	if seen, _ := skip(lastWord, before, rethink|comma|optionNoun); seen.is(rethink) {
		return declares
	}
	return praises
}

func endsClause(w word) bool { return w.newline || w.is(edge|stop) && !strings.HasPrefix(w.from, "?") }

// labels reports whether a letter followed by s stands by itself, as the
// label of an option does.
func labels(s string) bool {
	seen, w := skip(nextWord, s, comma)
	return strings.ContainsRune(")]}", firstRune(s)) || w.is(because) || seen == 0 && (endsClause(w) || w.is(colon))
}

// cue reads backwards from an option for the words that introduce it. A bare
// "answer" or "I think" declares only an option that is last in its clause,
// since "Answer B is tempting" does not.
func cue(before string, last bool) stance {
	var seen role
	var atLineStart bool
	for range reach {
		w := lastWord(before)
		atLineStart = atLineStart || w.newline
		linked := seen.is(copula | colon)
		switch {
		case w.is(box) && deniesBox(w.rest):
			return denies
		case w.is(box):
			return declares
		case w.is(answerNoun) && (linked || last && !atLineStart || isHeading(w)):
			return affirm(w.rest, seen)
		case w.is(praise) && linked && seen.is(optionNoun):
			return affirm(w.rest, seen)
		case w.is(chooses) && (last || !w.is(lead)):
			if more, subject := skip(lastWord, w.rest, filler|negation); (w.role | subject.role).is(speaker) {
				return affirm(subject.rest, seen|more)
			}
			return mentions
		case w.is(edge) && !seen.is(negation):
			return opens
		case w.is(or) && !seen.is(negation):
			return offersToo
		case w.is(copula | colon | filler | optionNoun | negation | comma):
			seen |= w.role
			before = w.rest
		case atLineStart && !seen.is(negation|comma):
			return opensLine
		case linked:
			return cueWithTopic(before, seen)
		default:
			return mentions
		}
	}
	return mentions
}

// deniesBox reports whether the text before a box ends in "not" or "cannot be".
// In "the one that does not is" the negation belongs to another clause.
func deniesBox(before string) bool {
	_, w := skip(lastWord, before, filler|optionNoun)
	if verb := w.from[len(w.rest):]; !w.newline && (verb == "be" || verb == "是") {
		_, w = skip(lastWord, w.rest, filler)
	}
	return w.is(negation) && !w.newline
}

// cueWithTopic finds the cue in "the answer to this question is".
func cueWithTopic(before string, seen role) stance {
	w := lastWord(before)
	for range reach / 2 {
		noun := lastWord(w.rest)
		if w.newline || w.is(edge|stop|comma|colon|copula) {
			break
		}
		if w.is(topic) && noun.is(answerNoun) {
			return affirm(noun.rest, seen)
		}
		w = noun
	}
	return mentions
}

// isHeading reports whether a word, read backwards, has a line to itself.
func isHeading(w word) bool {
	_, before := skip(lastWord, w.rest, praise)
	return w.newline && (before.newline || before.is(edge))
}

// affirm returns the stance of a cue, given the text before it and the roles
// between it and the option.
func affirm(before string, seen role) stance {
	switch w := lastWord(before); {
	case w.is(blame) && !w.newline || doubted(before, praise):
		return mentions
	case seen.is(negation):
		return denies
	}
	return declares
}

// doubted reports whether a clause is supposed or denied by what comes before
// it. Words with the given roles belong to the clause.
func doubted(before string, roles role) bool {
	_, w := skip(lastWord, before, lead|roles)
	return w.is(doubt|negation) && !w.newline
}

// corrects reports whether the gap between a denied option and the next one
// puts that in its place: "not A but B", "not A; it is B".
func corrects(gap string) bool {
	seen, w := skip(nextWord, gap, contrast|copula|comma|stop|colon|filler|optionNoun)
	return w.is(edge) && seen.is(contrast|copula)
}
