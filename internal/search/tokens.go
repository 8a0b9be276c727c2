package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxTermBytes is where a run of letters is cut, so that a blob is no term.
const maxTermBytes = 128

// Tokens returns the terms of a text, in order and with repeats. See [Terms].
func Tokens(text string) []string {
	var tokens []string
	for term := range Terms(text) {
		tokens = append(tokens, string(term))
	}
	return tokens
}

// Terms yields the terms of a text, each valid until the next.
//
// A term is a run of letters and digits, without regard to case, width or the
// marks that writers often leave out. Scripts that put no space between words
// give overlapping pairs of characters instead, and a lone character stays.
// There is no stemming, and there are no stop words.
//
// An index on disk holds these terms: change them, and change its version.
func Terms(text string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var (
			term   = make([]byte, 0, maxTermBytes+utf8.UTFMax)
			in     class // of the run that term belongs to
			paired bool  // whether this run has yielded a pair
		)
		end := func() bool { return len(term) == 0 || paired || yield(term) }
		for _, r := range fold(text) {
			c := classOf(r)
			if c == silent || c == mark && in == separator {
				continue
			}
			if c == mark {
				c = in
			}
			if c != in {
				if !end() {
					return
				}
				term, in, paired = term[:0], c, false
			}
			switch {
			case c == spaced && len(term) < maxTermBytes:
				term = utf8.AppendRune(term, lower(r))
			case c == unspaced:
				before := len(term)
				if term = utf8.AppendRune(term, r); before > 0 {
					if !yield(term) {
						return
					}
					term, paired = append(term[:0], term[before:]...), true
				}
			}
		}
		end()
	}
}

// A class says what a character does to a term.
type class uint8

const (
	separator class = iota
	spaced          // a letter or digit of a script with spaces between words
	unspaced        // one of a script without, or of Korean, whose words carry their particles
	mark            // belongs to the letter before it, as an Indic vowel does
	silent          // is passed over
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z', '0' <= r && r <= '9', 'A' <= r && r <= 'Z':
		return spaced
	case r < utf8.RuneSelf:
		return separator
	case 0x4E00 <= r && r <= 0x9FFF, r == 'ー':
		return unspaced
	case optional(r):
		return silent
	case unicode.IsMark(r):
		return mark
	case unicode.IsDigit(r):
		return spaced
	case !unicode.IsLetter(r) && !unicode.IsNumber(r):
		return separator
	case r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan):
		return unspaced
	}
	return spaced
}

// optional reports whether a word is the same word without r: an accent, a
// Hebrew or Arabic vowel point, the Arabic stretch, a soft hyphen, a joiner or
// a variation selector.
func optional(r rune) bool {
	return 0x300 <= r && r <= 0x36F ||
		0x591 <= r && r <= 0x5C7 && unicode.IsMark(r) ||
		0x64B <= r && r <= 0x652 || r == 0x670 || r == 0x640 ||
		r == 0xAD || r == 0x200C || r == 0x200D || r == 0x2060 ||
		0xFE00 <= r && r <= 0xFE0F || 0xE0100 <= r && r <= 0xE01EF
}

// fold brings the spellings of a character together, and takes the accents off
// Latin and Greek letters. In Cyrillic, й is not a kind of и.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	// NFKC would spell out ™ and run it into the word before.
	text = norm.NFKC.String(strings.ReplaceAll(text, "™", " "))
	return strings.Map(func(r rune) rune {
		if 0xC0 <= r && r < 0x400 || 0x1E00 <= r && r < 0x2000 {
			if parts := norm.NFD.PropertiesString(string(r)).Decomposition(); parts != nil {
				r, _ = utf8.DecodeRune(parts)
			}
		}
		return r
	}, strings.ReplaceAll(strings.ReplaceAll(text, "ß", "ss"), "ẞ", "ss"))
}

// lower goes through upper case, which joins σ with ς and i with ı.
func lower(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }
