package claims

import (
	"math/big"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/reward"
)

// A word is a word, number or symbol of a text, in the form that is compared.
type word struct {
	// text is in lower case or, for a number, its exact value as a fraction.
	text     string
	isNumber bool
	// unit is a number's currency or percent sign, if it has one.
	unit       string
	start, end int
}

// numeral matches a sign, a currency, another place for the sign, digits, a scale and a percent sign.
var numeral = regexp.MustCompile(`^([-−–+]?)(?:(\p{Sc}) ?([-−–]?))?(\d{1,3}(?:,\d{3}){1,20}\b(?:\.\d{1,64})?|\d{1,64}(?:\.\d{1,64})?|\.\d{1,64})` +
	`((?i: ?(?:thousand|million|billion|trillion|bn)\b|[kmb]\b)|[万亿])?((?i: ?%| ?per ?cent\b))?`)

var scales = map[string]int64{"k": 1e3, "thousand": 1e3, "万": 1e4, "m": 1e6, "million": 1e6, "亿": 1e8, "b": 1e9, "bn": 1e9, "billion": 1e9, "trillion": 1e12}

// readNumber reads the number that starts at an offset, if one does.
func readNumber(text string, at int) (word, bool) {
	first, _ := utf8.DecodeRuneInString(text[at:])
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	// After a letter or digit, a dash is a hyphen and a dot a full stop.
	opens := strings.ContainsRune("-−–+.", first) && !isLetter(before) && !unicode.IsDigit(before) && before != '%'
	if !opens && !unicode.IsDigit(first) && !unicode.Is(unicode.Sc, first) {
		return word{}, false
	}
	m := numeral.FindStringSubmatch(text[at:min(at+256, len(text))])
	if m == nil {
		return word{}, false
	}
	sign, currency, digits, scale, percent := m[1]+m[3], m[2], m[4], strings.ToLower(strings.TrimSpace(m[5])), m[6]
	w := word{isNumber: true, unit: currency, start: at, end: at + len(m[0])}
	value, _ := new(big.Rat).SetString(strings.ReplaceAll(digits, ",", ""))
	switch {
	case (m[5] == "m" || m[5] == "b") && currency == "": // it may be metres, or a label
		w.end -= len(scale) + len(percent)
	case scale != "":
		value.Mul(value, big.NewRat(scales[scale], 1))
	}
	if percent != "" {
		w.unit += "%"
	}
	if strings.ContainsAny(sign, "-−–") {
		value.Neg(value)
	}
	w.text = value.RatString()
	return w, true
}

// isLetter excludes the scripts without spaces, in which each character is a word.
func isLetter(r rune) bool { return (unicode.IsLetter(r) || unicode.IsMark(r)) && !reward.IsCJK(r) }

// words splits a text, and drops its spaces and punctuation.
func words(text string) (found []word) {
	for at := 0; at < len(text); {
		if w, ok := readNumber(text, at); ok {
			found, at = append(found, w), w.end
			continue
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if isLetter(r) {
			size = len(text[at:]) - len(strings.TrimLeftFunc(text[at:], isLetter))
		}
		if r == '#' || !unicode.IsSpace(r) && !unicode.IsPunct(r) {
			found = append(found, word{text: strings.ToLower(text[at : at+size]), start: at, end: at + size})
		}
		at += size
	}
	return found
}

// replaceRuns puts a mark in place of runs of a text's words. Run gives the
// length of the one that starts at a word, or 0. Runs that touch share a mark.
func replaceRuns(text string, w []word, mark string, run func(i int) int) string {
	var b strings.Builder
	done, until := 0, -1
	for i := range w {
		n := run(i)
		if n == 0 {
			continue
		}
		if i > until {
			b.WriteString(text[done:w[i].start] + mark)
		}
		until = max(until, i+n)
		done = w[until-1].end
	}
	return b.String() + text[done:]
}
