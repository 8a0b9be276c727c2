package instructions

import (
	"fmt"
	"slices"
	"strings"
)

// Rules on what stands first, last or at a given place.

// compareWords is the result of a check that wants a folded word at a place.
func compareWords(place, got, want string) (pass bool, reason string) {
	if fold(got) != want {
		return false, fmt.Sprintf("%s is %s, needs %s", place, quote(got), quote(want))
	}
	return true, place + " is " + quote(got)
}

// edgeWord returns the rule on a text's "first" or "last" word, which pick finds.
func edgeWord(edge string, pick func(text string) string) rule {
	return func(a *arguments) check {
		want, place := a.word(edge+"_word"), "the "+edge+" word"
		return func(text string) (bool, string) { return compareWords(place, pick(text), want) }
	}
}

// inEachSentence returns the rule that there are sentences, and that all meet r.
func inEachSentence(r rule) rule {
	return func(a *arguments) check {
		check := r(a)
		return func(text string) (bool, string) {
			n := 0
			for sentence := range sentences(text) {
				n++
				if pass, reason := check(sentence); !pass {
					return false, fmt.Sprintf("in sentence %d %s", n, reason)
				}
			}
			if n == 0 {
				return false, "has no sentence"
			}
			return true, "holds in " + count(n, "sentence")
		}
	}
}

func keywordPosition(a *arguments) check {
	want, n, m := a.word("keyword"), a.whole("n", 1), a.whole("m", 1)
	place := fmt.Sprintf("word %d of sentence %d", m, n)
	return func(text string) (bool, string) {
		sentence, _ := nth(sentences(text), n)
		word, ok := nth(words(sentence), m)
		if !ok {
			return false, "has no " + place
		}
		return compareWords(place, word, want)
	}
}

func paragraphFirstWord(a *arguments) check {
	total, n, want := a.whole("num_paragraphs", 1), a.whole("nth_paragraph", 1), fold(a.text("first_word"))
	if n > total {
		a.reject("nth_paragraph", "no more than num_paragraphs")
	}
	place := fmt.Sprintf("the first word of paragraph %d", n)
	return func(text string) (bool, string) {
		parts := slices.DeleteFunc(strings.Split(text, "\n\n"), isBlank)
		if pass, reason := (bound{exactly, total}).verdict(len(parts), "paragraph"); !pass {
			return false, reason
		}
		// IFEval looks past quotes alone, so a word in bold does not count.
		word, _ := cutField(parts[n-1])
		word = strings.TrimLeft(strings.TrimLeft(word, `'`), `"`)
		if i := strings.IndexAny(word, `.,?!'"`); i >= 0 {
			word = word[:i]
		}
		return compareWords(place, word, want)
	}
}

func endsAsItStarts(text string) (bool, string) {
	text = trim(text)
	first, last := firstWord(text), lastWord(text)
	switch _, two := nth(words(text), 2); {
	case !two:
		return false, "has fewer than two words"
	case !strings.HasPrefix(text, first):
		return false, "has something before its first word"
	case !strings.HasSuffix(text, last):
		return false, "has something after its last word"
	}
	return compareWords("the last word", last, fold(first))
}

func endsWithPhrase(a *arguments) check {
	phrase := a.text("end_phrase")
	return func(text string) (bool, string) {
		if !strings.HasSuffix(fold(strings.Trim(trim(text), `"`)), fold(phrase)) {
			return false, "does not end with " + quote(phrase)
		}
		return true, "ends with " + quote(phrase)
	}
}

func isQuoted(text string) (bool, string) {
	if text = trim(text); len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' {
		return false, "is not inside straight double quotes"
	}
	return true, "is inside double quotes"
}
