// Package language names the language of a text, by naive Bayes over the
// character n-gram profiles of langdetect, the detector that IFEval uses.
//
// It departs from langdetect in two ways. It weighs every n-gram where
// langdetect draws a random sample, so a text always gets the same answer. And
// it ignores case, where langdetect reads only the initials of words in capitals.
package language

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Unknown is what [Detect] returns for letters that no profile has.
const Unknown = "und"

// maxRunes is how much of a text is read, as in langdetect.
const maxRunes = 10_000

// Codes returns the ISO 639-1 codes of the languages that [Detect] knows.
func Codes() []string { return slices.Clone(loadModel().codes) }

// Detect returns the code of the likeliest language, or "" if the text has no
// letters. The first call loads the profiles. It is safe for concurrent use.
func Detect(text string) string {
	runes := sample(text)
	if !slices.ContainsFunc(runes, unicode.IsLetter) {
		return ""
	}
	m := loadModel()
	scores := make([]int, len(m.codes))
	add := func(g gram) {
		for _, w := range m.weights[g] {
			scores[w.profile] += int(w.logOdds)
		}
	}
	// An n-gram may include the space on either side of a word, but never spans one.
	var second, last rune = 0, ' '
	for _, r := range append(runes, ' ') {
		if last == ' ' {
			if r == ' ' {
				continue
			}
			second = 0
		}
		if r != ' ' {
			add(gramOf(r))
		}
		add(gramOf(last, r))
		if second != 0 {
			add(gramOf(second, last, r))
		}
		second, last = last, r
	}
	best := slices.Max(scores)
	if best == 0 {
		return Unknown
	}
	return m.codes[slices.Index(scores, best)]
}

// sample returns the start of a text, folded, without what would mislead:
// web and mail addresses, and Latin letters amid twice as much of another script.
func sample(text string) []rune {
	runes := make([]rune, 0, min(len(text), maxRunes)+1)
	latin, other := 0, 0
	for field := range strings.FieldsSeq(text) {
		if len(runes) >= maxRunes {
			break
		}
		for _, r := range norm.NFC.String(withoutAddress(field)) {
			if len(runes) >= maxRunes {
				break
			}
			r = fold(r)
			runes = append(runes, r)
			switch {
			case isBasicLatin(r):
				latin++
			case r >= '\u0300' && r != vietnamese:
				other++
			}
		}
		runes = append(runes, ' ')
	}
	if 2*latin < other {
		return slices.DeleteFunc(runes, isBasicLatin)
	}
	return runes
}

// withoutAddress removes the ASCII from a field that holds a web or mail
// address. The rest stays, since a field of Chinese or Thai may be a paragraph.
func withoutAddress(field string) string {
	user, host, _ := strings.Cut(field, "@")
	if isMail := user != "" && strings.Contains(host, "."); !isMail && !strings.Contains(field, "://") {
		return field
	}
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII {
			return -1
		}
		return r
	}, field)
}

func isBasicLatin(r rune) bool { return 'a' <= r && r <= 'z' }

// vietnamese stands for every vowel with a Vietnamese tone mark.
const vietnamese = 'ể'

// fold maps a character to the one that stands for it in the profiles, where a
// large script is a single letter and anything but a letter or mark is a space.
func fold(r rune) rune {
	r = unicode.ToLower(r)
	switch {
	case isBasicLatin(r):
		return r
	case r <= unicode.MaxASCII, !unicode.IsLetter(r) && !unicode.IsMark(r):
		return ' '
	case r == 'ș':
		return 'ş'
	case r == 'ț':
		return 'ţ'
	case r == '\u06cc': // Persian yeh
		return '\u064a' // Arabic yeh
	case '\u1ea0' <= r && r <= '\u1eff':
		return vietnamese
	case '\u3040' <= r && r <= '\u309f':
		return 'あ'
	case '\u30a0' <= r && r <= '\u30ff':
		return 'ア'
	case '\u4e00' <= r && r <= '\u9fff':
		return '一'
	case '\uac00' <= r && r <= '\ud7af':
		return '가'
	}
	return r
}
