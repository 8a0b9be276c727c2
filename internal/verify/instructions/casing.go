package instructions

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/verify/instructions/language"
)

// Rules on language and letter case.

func responseLanguage(a *arguments) check {
	// A region, as in langdetect's zh-cn, is not told apart.
	code, _, _ := strings.Cut(strings.ToLower(a.text("language")), "-")
	if codes := language.Codes(); !slices.Contains(codes, code) {
		a.reject("language", "one of "+strings.Join(slices.Compact(codes), " "))
	}
	return func(text string) (bool, string) { return isInLanguage(text, code) }
}

func isInLanguage(text, want string) (bool, string) {
	switch got := language.Detect(text); got {
	case "":
		return true, "has no letters to tell a language by"
	case want:
		return true, "the language is " + got
	default:
		return false, fmt.Sprintf("the language is %s, needs %s", got, want)
	}
}

func englishCapitals(text string) (bool, string) {
	if !allUpper(text) {
		return false, "is not all in capitals"
	}
	return isInLanguage(text, "en")
}

func englishLowerCase(text string) (bool, string) {
	if !allLower(text) {
		return false, "is not all in lower case"
	}
	return isInLanguage(text, "en")
}

// allUpper is Python's str.isupper: there is a capital, and no other cased letter.
func allUpper(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return isLower(r) || unicode.IsTitle(r) }) &&
		strings.ContainsFunc(text, isUpper)
}

// allLower is Python's str.islower.
func allLower(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return isUpper(r) || unicode.IsTitle(r) }) &&
		strings.ContainsFunc(text, isLower)
}

func isUpper(r rune) bool {
	return unicode.IsUpper(r) || r > unicode.MaxASCII && unicode.Is(unicode.Other_Uppercase, r)
}

func isLower(r rune) bool {
	return unicode.IsLower(r) || r > unicode.MaxASCII && unicode.Is(unicode.Other_Lowercase, r)
}

func lowerCaseWords(a *arguments) check {
	return bound{atMost, a.whole("N", 0)}.on("lower-case word", func(text string) (n int) {
		for run := range wordRuns(text) {
			if strings.TrimLeftFunc(run, isLower) == "" {
				n++
			}
		}
		return n
	})
}

// capitalWords counts Penn Treebank tokens, as IFEval does through NLTK.
func capitalWords(a *arguments) check {
	return a.bound("capital_relation", "capital_frequency").on("capital word", func(text string) (n int) {
		for piece := range pieces(text) {
			if !strings.ContainsFunc(piece, isUpper) {
				continue
			}
			for token := range strings.SplitSeq(piece, "’") {
				stem, clitic := cutContraction(token)
				if allUpper(stem) {
					n++
				}
				if allUpper(clitic) {
					n++
				}
			}
		}
		return n
	})
}

// cutContraction splits a word as the Penn Treebank does: "DO" and "N'T",
// "I" and "'m", "CAN" and "NOT".
func cutContraction(word string) (stem, clitic string) {
	word = strings.Trim(word, ".'")
	for _, fused := range []string{"cannot", "gimme", "gonna", "gotta", "lemme", "wanna"} {
		if strings.EqualFold(word, fused) {
			return word[:3], word[3:]
		}
	}
	for _, ending := range []string{"n't", "'s", "'m", "'d", "'ll", "'re", "'ve"} {
		if i := len(word) - len(ending); i > 0 && strings.EqualFold(word[i:], ending) {
			return word[:i], word[i:]
		}
	}
	return word, ""
}
